//! The built-in sandbox's filter, as an engine's profile. The numbers are Linux's on any host.

use serde_json::{Value, json};

macro_rules! names {
    ($($call:ident)*) => { [$(stringify!($call)),*] };
}

/// The profile binds the supervisor too. Without capabilities or namespaces, a job cannot use these.
const FOR_THE_SUPERVISOR: [&str; 2] = ["mount", "mount_setattr"];
/// A profile cannot refuse all later calls unseen, so these are named.
const LATER: [&str; 7] = [
    "statmount",
    "listmount",
    "open_tree_attr",
    "listns",
    "lsm_get_self_attr",
    "lsm_set_self_attr",
    "lsm_list_modules",
];
/// `CLONE_NEWNS`, then `CLONE_NEWCGROUP` to `CLONE_NEWNET`.
const NAMESPACE_BITS: [u32; 7] = [17, 25, 26, 27, 28, 29, 30];
const AF_NETLINK: u64 = 16;
/// Besides that one: Unix, IPv4 and IPv6.
const SOCKET_FAMILIES: [u64; 3] = [1, 2, 10];
const ENOSYS: u32 = 38;

pub fn profile() -> String {
    let refuse = |names: &[&str], args: Value| json!({ "names": names, "action": "SCMP_ACT_ERRNO", "errnoRet": ENOSYS, "args": args });
    // One condition each: runtimes disagree on how two on one argument combine.
    let refuse_if = |name: &str, op: &str, value: u64, masked: u64| {
        refuse(&[name], json!([{ "index": 0, "op": op, "value": value, "valueTwo": masked }]))
    };
    let denied = crate::syscalls::denied!(names).map(|name| name.trim_start_matches("SYS_"));
    let denied: Vec<_> =
        denied.into_iter().filter(|name| !FOR_THE_SUPERVISOR.contains(name)).chain(LATER).collect();

    let mut rules = vec![
        refuse(&denied, json!([])),
        refuse_if("socket", "SCMP_CMP_GT", AF_NETLINK, 0),
        // Under a rootless engine the supervisor has the job's user id.
        refuse_if("prlimit64", "SCMP_CMP_MASKED_EQ", u32::MAX.into(), 1),
    ];
    let families = (0..AF_NETLINK).filter(|family| !SOCKET_FAMILIES.contains(family));
    rules.extend(families.map(|family| refuse_if("socket", "SCMP_CMP_EQ", family, 0)));
    rules.extend(
        NAMESPACE_BITS.map(|bit| refuse_if("clone", "SCMP_CMP_MASKED_EQ", 1 << bit, 1 << bit)),
    );
    json!({ "defaultAction": "SCMP_ACT_ALLOW", "syscalls": rules }).to_string()
}

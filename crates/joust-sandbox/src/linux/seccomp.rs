//! The filter that refuses a job the system calls it does not need.

use std::collections::BTreeMap;

use seccompiler::SeccompCmpArgLen::Dword;
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
    sock_filter,
};

macro_rules! numbers {
    ($($call:ident)*) => { &[$(libc::$call),*] };
}

const DENIED: &[libc::c_long] = crate::syscalls::denied!(numbers);

/// These hold memory that belongs to no process, where sampling would miss it.
const DENIED_WITHOUT_CGROUP: &[libc::c_long] =
    &[libc::SYS_memfd_create, libc::SYS_memfd_secret, libc::SYS_shmget, libc::SYS_msgget];

/// Calls from `statmount` on are refused unseen. That also covers x86's second, x32 numbering.
const FIRST_UNREVIEWED: u32 = 457;

const NAMESPACES: [libc::c_int; 7] = [
    libc::CLONE_NEWUSER,
    libc::CLONE_NEWNS,
    libc::CLONE_NEWNET,
    libc::CLONE_NEWPID,
    libc::CLONE_NEWIPC,
    libc::CLONE_NEWUTS,
    libc::CLONE_NEWCGROUP,
];

/// Some other families, such as vsock, ignore network namespaces.
const SOCKET_FAMILIES: [libc::c_int; 4] =
    [libc::AF_UNIX, libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK];

/// A refused call fails with ENOSYS, which programs take as the cue to use an older one.
pub fn apply(has_cgroup: bool) -> Result<(), seccompiler::Error> {
    let first_argument = |op, value: libc::c_int| SeccompCondition::new(0, Dword, op, value as u64);
    let denied = DENIED.iter().chain(if has_cgroup { &[] } else { DENIED_WITHOUT_CGROUP });
    let mut rules: BTreeMap<i64, Vec<SeccompRule>> =
        denied.map(|&call| (call, Vec::new())).collect();

    let has_flag =
        |flag| SeccompRule::new(vec![first_argument(SeccompCmpOp::MaskedEq(flag as u64), flag)?]);
    rules.insert(libc::SYS_clone, NAMESPACES.into_iter().map(has_flag).collect::<Result<_, _>>()?);
    let other_family =
        SOCKET_FAMILIES.into_iter().map(|family| first_argument(SeccompCmpOp::Ne, family));
    rules
        .insert(libc::SYS_socket, vec![SeccompRule::new(other_family.collect::<Result<_, _>>()?)?]);
    // Without root, init has the job's user id, and lowering its limits would kill it.
    rules.insert(
        libc::SYS_prlimit64,
        vec![SeccompRule::new(vec![first_argument(SeccompCmpOp::Eq, 1)?])?],
    );

    let refuse = SeccompAction::Errno(libc::ENOSYS as u32);
    let filter = SeccompFilter::new(
        rules,
        SeccompAction::Allow,
        refuse.clone(),
        std::env::consts::ARCH.try_into()?,
    )?;
    let instruction = |code: u32, jf, k| sock_filter { code: code as u16, jt: 0, jf, k };
    let mut program = vec![
        instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        instruction(libc::BPF_JMP | libc::BPF_JGE | libc::BPF_K, 1, FIRST_UNREVIEWED),
        instruction(libc::BPF_RET | libc::BPF_K, 0, refuse.into()),
    ];
    program.extend(BpfProgram::try_from(filter)?);
    seccompiler::apply_filter(&program)
}

//! The sandbox's file system: an empty root with the toolchain, the inputs and the workspace in it.
//!
//! Everything that a job writes goes to one tmpfs, the *scratch*. Its size is the disk limit, and it
//! vanishes with the mount namespace, so nothing is left on the host however the sandbox ends.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::{chown, symlink};
use std::path::{Path, PathBuf};

use fs_err as fs;
use nix::NixPath;
use nix::errno::Errno;
use nix::fcntl::{OFlag, open};
use nix::mount::{MntFlags, MsFlags, mount, umount2};
use nix::sys::stat::{Mode, umask};
use nix::sys::statvfs::statvfs;
use nix::unistd::{Gid, Uid, chdir, pivot_root, setfsgid, setfsuid};

use super::wire::Plan;
use super::{NOBODY, Step};
use crate::harvest::Views;
use crate::{Paths, Workspace, tree};

/// Where the new root is put together. Mounting there hides the host's, in this namespace only.
const STAGE: &str = "/tmp";
pub const SCRATCH: &str = "/joust/.scratch";
const UPPER: &str = "/joust/.scratch/upper";
const BASE: &str = "/joust/.layers/0";
const SYSTEM: [&str; 17] = [
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/libx32",
    "/etc/alternatives",
    "/etc/ld.so.cache",
    "/etc/fonts",
    "/etc/mime.types",
    "/etc/os-release",
    "/etc/protocols",
    "/etc/services",
    "/etc/shells",
    "/etc/ssl/certs",
    "/etc/ssl/openssl.cnf",
];
const DEVICES: [&str; 6] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];
const FILES_ALLOWED: u64 = 100_000;

pub struct Root {
    /// A copy, although an overlay was asked for, on kernels that cannot give one to an ordinary user.
    pub workspace: Workspace,
    /// The job's own /tmp.
    pub tmp: PathBuf,
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
}

impl Root {
    pub fn views(&self) -> Views<'static> {
        Views { base: Path::new(BASE), written: Path::new(UPPER) }
    }
}

pub fn build(plan: &Plan, paths: &Paths) -> io::Result<Root> {
    umask(Mode::from_bits_truncate(0o022));
    mount(None::<&str>, "/", None::<&str>, MsFlags::MS_REC | MsFlags::MS_PRIVATE, None::<&str>)
        .step("make mounts private")?;
    let shown = VisiblePaths::open(plan)?;
    let layers: Vec<_> =
        plan.job.layers.iter().map(|layer| Source::open(layer)).collect::<io::Result<_>>()?;

    let kept = plan.job.install.iter().flat_map(|install| &install.writable);
    let kept: Vec<_> =
        kept.map(|folder| Ok((folder, Source::open(folder)?))).collect::<io::Result<_>>()?;

    mount_new("tmpfs", "/", "mode=755")?;
    mount_new("tmpfs", SCRATCH, "mode=755")?;
    mount_new("proc", "/proc", "hidepid=2")?;
    mount_new("devpts", "/dev/pts", "newinstance,ptmxmode=666,max=64")?;
    let out = paths.result.parent().unwrap_or(Path::new("/"));
    let mut writable =
        vec![paths.tmp.clone(), "/var/tmp".into(), "/dev/shm".into(), out.to_owned()];
    for (number, place) in writable.iter().enumerate() {
        Source::open(&scratch_folder(plan, &number.to_string())?)?.bind(place)?;
    }
    let workspace = mount_workspace(plan, &layers, &paths.workspace)?;
    // First, or a tool that covers /etc would have the host's own files written over.
    furnish(plan)?;
    let mut readable = shown.mount()?;
    for (folder, source) in kept {
        source.bind(folder)?;
        writable.push(folder.clone());
    }
    tree::write_all(&staged(&paths.inputs), &plan.job.inputs)?;

    chdir(STAGE)
        .and_then(|()| pivot_root(".", "."))
        .and_then(|()| umount2(".", MntFlags::MNT_DETACH))
        .step("change root")?;
    chdir("/")?;
    as_payload(plan, || {
        if workspace == Workspace::Copy {
            (0..layers.len())
                .try_for_each(|number| tree::copy(&layer_path(number), &paths.workspace))?;
        }
        tree::edit(&paths.workspace, &plan.job.edits)
    })?;
    limit_scratch(plan)?;

    writable.extend([paths.workspace.clone(), "/dev/pts".into()]);
    set_attributes(
        "/".as_ref(),
        libc::AT_RECURSIVE,
        libc::MOUNT_ATTR_RDONLY | libc::MOUNT_ATTR_NOSUID,
        0,
    )?;
    for place in writable.iter().map(PathBuf::as_path).chain([SCRATCH, "/proc"].map(Path::new)) {
        set_attributes(place, 0, 0, libc::MOUNT_ATTR_RDONLY)?;
    }
    writable.push("/dev".into());
    readable.extend(["/etc".into(), "/proc".into(), paths.inputs.clone()]);
    Ok(Root { workspace, tmp: paths.tmp.clone(), readable, writable })
}

fn staged(inside: impl AsRef<Path>) -> PathBuf {
    let inside = inside.as_ref();
    Path::new(STAGE).join(inside.strip_prefix("/").unwrap_or(inside))
}

fn layer_path(number: usize) -> PathBuf {
    Path::new(BASE).with_file_name(number.to_string())
}

fn mount_new(kind: &str, inside: impl AsRef<Path>, options: &str) -> io::Result<()> {
    let target = staged(&inside);
    fs::create_dir_all(&target)?;
    let flags = match kind {
        "devpts" => MsFlags::MS_NOSUID | MsFlags::MS_NOEXEC,
        "proc" => MsFlags::MS_NOSUID | MsFlags::MS_NODEV | MsFlags::MS_NOEXEC,
        _ => MsFlags::MS_NOSUID | MsFlags::MS_NODEV,
    };
    mount(Some(kind), &target, Some(kind), flags, Some(options))
        .step(format_args!("mount {kind} at {}", inside.as_ref().display()))
}

/// A host path, opened before the stage can hide it.
struct Source {
    fd: OwnedFd,
    is_dir: bool,
}

impl Source {
    fn open(path: &Path) -> io::Result<Self> {
        let fd = open(path, OFlag::O_PATH | OFlag::O_CLOEXEC, Mode::empty())
            .step(format_args!("open {}", path.display()))?;
        Ok(Self { fd, is_dir: path.is_dir() })
    }

    fn bind(&self, inside: &Path) -> io::Result<()> {
        let target = staged(inside);
        if self.is_dir {
            fs::create_dir_all(&target)?;
        } else {
            fs::create_dir_all(target.parent().unwrap_or(&target))?;
            fs::File::create(&target)?;
        }
        let source = format!("/proc/self/fd/{}", self.fd.as_raw_fd());
        mount(
            Some(source.as_str()),
            &target,
            None::<&str>,
            MsFlags::MS_BIND | MsFlags::MS_REC,
            None::<&str>,
        )
        .step(format_args!("bind {}", inside.display()))
    }
}

enum Show {
    Bind(Source),
    Link(PathBuf),
    Empty,
}

/// The host paths that appear in the sandbox, outermost first.
struct VisiblePaths(Vec<(PathBuf, Show)>);

impl VisiblePaths {
    fn open(plan: &Plan) -> io::Result<Self> {
        let system = SYSTEM.iter().chain(&DEVICES).map(PathBuf::from).filter(|path| path.exists());
        let mut wanted: Vec<_> =
            system.chain(plan.job.tools.iter().cloned()).map(|path| (path, true)).collect();
        wanted.extend(
            plan.job.hidden.iter().filter(|path| path.is_dir()).map(|path| (path.clone(), false)),
        );
        wanted.sort();
        let mut shown: Vec<(PathBuf, Show)> = Vec::new();
        for (path, show) in wanted {
            let nearest = shown.iter().rfind(|(outer, _)| path.starts_with(outer));
            if show == nearest.is_some_and(|(_, outer)| !matches!(outer, Show::Empty)) {
                continue;
            }
            let how = match fs::read_link(&path) {
                _ if !show => Show::Empty,
                Ok(target) if path.parent() == Some(Path::new("/")) => Show::Link(target),
                _ => Show::Bind(Source::open(&path)?),
            };
            shown.push((path, how));
        }
        Ok(Self(shown))
    }

    fn mount(self) -> io::Result<Vec<PathBuf>> {
        let mut bound = Vec::new();
        for (path, how) in self.0 {
            match how {
                Show::Link(target) => symlink(target, staged(&path))?,
                Show::Empty => mount_new("tmpfs", &path, "mode=755")?,
                Show::Bind(source) => source.bind(&path).map(|()| bound.push(path))?,
            }
        }
        Ok(bound)
    }
}

fn scratch_folder(plan: &Plan, name: &str) -> io::Result<PathBuf> {
    let folder = staged(SCRATCH).join(name);
    fs::create_dir(&folder)?;
    if plan.as_root {
        chown(&folder, Some(NOBODY), Some(NOBODY))?;
    }
    Ok(folder)
}

fn mount_workspace(plan: &Plan, layers: &[Source], inside: &Path) -> io::Result<Workspace> {
    fs::create_dir_all(staged(BASE))?;
    layers.iter().enumerate().try_for_each(|(number, layer)| layer.bind(&layer_path(number)))?;
    let upper = scratch_folder(plan, "upper")?;
    let work = scratch_folder(plan, "work")?;
    // Without root, overlay keeps its marks in user attributes, which tmpfs gained in Linux 6.6.
    let can_mark = plan.as_root
        || rustix::fs::setxattr(&work, "user.joust", b"1", rustix::fs::XattrFlags::empty()).is_ok();
    if plan.workspace == Workspace::Copy || !can_mark {
        return Source::open(&upper)?.bind(inside).map(|()| Workspace::Copy);
    }
    let lower: Vec<_> = (0..layers.len().max(1))
        .rev()
        .map(|number| staged(layer_path(number)).display().to_string())
        .collect();
    let marks = if plan.as_root { "redirect_dir=on" } else { "userxattr" };
    let options = format!(
        "lowerdir={},upperdir={},workdir={},{marks}",
        lower.join(":"),
        upper.display(),
        work.display()
    );
    mount_new("overlay", inside, &options).map(|()| Workspace::Overlay)
}

/// The few files that programs expect of any system.
fn furnish(plan: &Plan) -> io::Result<()> {
    fs::create_dir_all(staged("/etc"))?;
    for (name, text) in [
        ("/etc/hosts", "127.0.0.1 localhost joust\n::1 localhost\n"),
        ("/etc/passwd", "root:x:0:0::/:/bin/sh\nnobody:x:65534:65534::/tmp:/bin/sh\n"),
        ("/etc/group", "root:x:0:\nnogroup:x:65534:\n"),
        ("/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n"),
    ] {
        fs::write(staged(name), text)?;
    }
    if plan.job.install.is_some() {
        let read = |name| fs::read_to_string(name).unwrap_or_default();
        fs::write(staged("/etc/resolv.conf"), read("/etc/resolv.conf"))?;
        fs::write(staged("/etc/hosts"), read("/etc/hosts") + "\n127.0.0.1 joust\n")?;
    }
    [
        ("/dev/fd", "/proc/self/fd"),
        ("/dev/stdin", "/proc/self/fd/0"),
        ("/dev/stdout", "/proc/self/fd/1"),
        ("/dev/stderr", "/proc/self/fd/2"),
        ("/dev/ptmx", "pts/ptmx"),
    ]
    .into_iter()
    .try_for_each(|(link, target)| symlink(target, staged(link)))
}

/// Makes files that belong to the payload.
fn as_payload(plan: &Plan, work: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    let become_user = |id: u32| {
        if plan.as_root {
            setfsgid(Gid::from_raw(id));
            setfsuid(Uid::from_raw(id));
        }
    };
    become_user(NOBODY);
    let done = work();
    become_user(0);
    done
}

/// What joust put in the scratch does not count against the job.
fn limit_scratch(plan: &Plan) -> io::Result<()> {
    let now = statvfs(SCRATCH)?;
    let bytes =
        (now.blocks() - now.blocks_free()) * now.fragment_size() + (plan.job.limits.disk_mb << 20);
    let options =
        format!("size={bytes},nr_inodes={}", now.files() - now.files_free() + FILES_ALLOWED);
    let flags = MsFlags::MS_REMOUNT | MsFlags::MS_NOSUID | MsFlags::MS_NODEV;
    mount(None::<&str>, SCRATCH, None::<&str>, flags, Some(options.as_str()))
        .step("limit the scratch")
}

#[allow(unsafe_code)]
fn set_attributes(path: &Path, flags: i32, attr_set: u64, attr_clr: u64) -> io::Result<()> {
    let change = libc::mount_attr { attr_set, attr_clr, propagation: 0, userns_fd: 0 };
    let done = path.with_nix_path(|path| {
        // SAFETY: no crate in use wraps `mount_setattr`, the only call that can make a whole tree of
        // mounts read-only. It reads a C string and `change`, which both outlive it.
        unsafe {
            libc::syscall(
                libc::SYS_mount_setattr,
                libc::AT_FDCWD,
                path.as_ptr(),
                flags,
                &change,
                size_of_val(&change),
            )
        }
    })?;
    Errno::result(done).map(drop).step(format_args!("set the flags of {}", path.display()))
}

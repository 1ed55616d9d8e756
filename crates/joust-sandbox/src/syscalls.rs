//! System calls that no job needs and that widen its reach into the kernel.

/// Hands their names to another macro: the built-in sandbox needs numbers, and an engine text.
macro_rules! denied {
    ($take:ident) => {
        $take![
            // Namespaces and mounts. A filter cannot read `clone3`'s flags; libc falls back to `clone`.
            SYS_unshare SYS_setns SYS_clone3 SYS_mount SYS_umount2 SYS_pivot_root SYS_chroot SYS_open_tree
            SYS_move_mount SYS_fsopen SYS_fsconfig SYS_fsmount SYS_fspick SYS_mount_setattr
            SYS_name_to_handle_at SYS_open_by_handle_at
            // Other processes' insides.
            SYS_ptrace SYS_process_vm_readv SYS_process_vm_writev SYS_process_madvise SYS_pidfd_getfd SYS_kcmp
            // State that namespaces do not separate.
            SYS_keyctl SYS_add_key SYS_request_key SYS_syslog SYS_sync SYS_syncfs
            // Large interfaces with a history of escapes.
            SYS_bpf SYS_perf_event_open SYS_userfaultfd SYS_fanotify_init
            SYS_io_uring_setup SYS_io_uring_enter SYS_io_uring_register
            // The machine's own affairs.
            SYS_kexec_load SYS_init_module SYS_finit_module SYS_delete_module SYS_reboot SYS_swapon SYS_swapoff
            SYS_acct SYS_quotactl SYS_settimeofday SYS_clock_settime SYS_clock_adjtime SYS_adjtimex
        ]
    };
}

pub(crate) use denied;

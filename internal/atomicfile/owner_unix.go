//go:build unix

package atomicfile

import (
	"fmt"
	"io/fs"
	"os"
	"syscall"
)

// keepOwner gives file the owner and the group of old. Only root may give a file away, so it is
// an error just if the one that is lost could read old and others cannot.
func keepOwner(file *os.File, old fs.FileInfo) error {
	made, err := file.Stat()
	if err != nil {
		return err
	}
	was, is := old.Sys().(*syscall.Stat_t), made.Sys().(*syscall.Stat_t)
	needed := func(read fs.FileMode) bool { return old.Mode()&read != 0 && old.Mode()&0o004 == 0 }
	if was.Gid != is.Gid && file.Chown(-1, int(was.Gid)) != nil && needed(0o040) {
		return lockedOut("group", was.Gid)
	}
	if was.Uid != is.Uid && file.Chown(int(was.Uid), -1) != nil && needed(0o400) {
		return lockedOut("owner", was.Uid)
	}
	return nil
}

func lockedOut(who string, id uint32) error {
	return fmt.Errorf("%w: its %s (%d) cannot be kept and might no longer read it; save it as its %[2]s or as root, or let all read it (chmod a+r)",
		fs.ErrPermission, who, id)
}

package atomicfile

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// keepACL gives file the ACL and the SELinux label of the file at path, if that has them.
func keepACL(file *os.File, path string) error {
	_ = copyAttribute(file, path, "security.selinux") // where policy forbids it, the folder's label applies
	if err := copyAttribute(file, path, "system.posix_acl_access"); err != nil {
		return fmt.Errorf("keeping its ACL: %w", err)
	}
	return nil
}

func copyAttribute(file *os.File, path, name string) error {
	size, _ := unix.Getxattr(path, name, nil)
	if size <= 0 { // there is none, or the file system has no attributes
		return nil
	}
	value := make([]byte, size)
	size, err := unix.Getxattr(path, name, value)
	if err != nil {
		return err
	}
	return unix.Fsetxattr(int(file.Fd()), name, value[:size], 0)
}

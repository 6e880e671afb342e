package folder

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// punchHole gives a part of a file back to the disk. It then reads as zeros.
func punchHole(path string, offset, length int64) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	err = unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, offset, length)
	return errors.Join(os.NewSyscallError("fallocate", err), file.Close())
}

package cli

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// seesPipes says that the writer of a pipe can ask what its reader has done.
const seesPipes = true

// unread is how many bytes wait in a pipe.
func unread(pipe *os.File) int {
	n, _ := unix.IoctlGetUint32(int(pipe.Fd()), unix.TIOCINQ) // FIONREAD, which every pipe answers
	return int(n)
}

// closedWithin waits for a pipe to have no reader, and reports whether it came to that.
func closedWithin(pipe *os.File, wait time.Duration) bool {
	polled := []unix.PollFd{{Fd: int32(pipe.Fd())}} // POLLERR needs no asking
	for end := time.Now().Add(wait); ; {
		if _, err := unix.Poll(polled, int(max(time.Until(end)+time.Millisecond/2, 0).Milliseconds())); !errors.Is(err, unix.EINTR) {
			return polled[0].Revents&unix.POLLERR != 0
		}
	}
}

package atomicfile_test

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/bloomgate/bloomgate/internal/atomicfile"
	"github.com/bloomgate/bloomgate/internal/testenv"
)

func TestASaveLocksNobodyOut(t *testing.T) {
	const root, service, admin, staff = 0, 4001, 4002, 4003
	type access struct {
		owner, group int
		mode         fs.FileMode
	}
	for name, c := range map[string]struct {
		saver       int
		old, want   access
		wantRefusal bool
	}{
		"root keeps the owner":    {root, access{service, staff, 0o640}, access{service, staff, 0o640}, false},
		"the owner saves":         {service, access{service, service, 0o600}, access{service, service, 0o600}, false},
		"all can read it":         {admin, access{service, staff, 0o664}, access{admin, admin, 0o664}, false},
		"the group had no access": {admin, access{admin, staff, 0o600}, access{admin, admin, 0o600}, false},
		"the owner would lose it": {admin, access{service, admin, 0o660}, access{service, admin, 0o660}, true},
		"the group would lose it": {admin, access{admin, staff, 0o640}, access{admin, staff, 0o640}, true},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(testenv.CommonFolder(t), "f")
			check(t, os.WriteFile(path, []byte("old"), 0), os.Chown(path, c.old.owner, c.old.group), os.Chmod(path, c.old.mode))
			err := testenv.AsUser(c.saver, func() error { return atomicfile.Write(path, strings.NewReader("new")) })
			if c.wantRefusal {
				if !errors.Is(err, fs.ErrPermission) || !strings.Contains(err.Error(), "as root") {
					t.Errorf("got %v", err)
				}
				wantFolder(t, path, "old", 1)
			} else {
				check(t, err)
				wantFolder(t, path, "new", 1)
			}
			var stat syscall.Stat_t
			check(t, syscall.Stat(path, &stat))
			if got := (access{int(stat.Uid), int(stat.Gid), fs.FileMode(stat.Mode).Perm()}); got != c.want {
				t.Errorf("got %v, want %v", got, c.want)
			}
		})
	}
}

func TestASaveKeepsTheACL(t *testing.T) {
	const name, nobody = "system.posix_acl_access", "\xff\xff\xff\xff"
	// What "setfacl -m u:4001:r" makes of mode 600: a version, then the owner, that user, the group, the mask and others.
	acl := []byte("\x02\x00\x00\x00" + "\x01\x00\x06\x00" + nobody + "\x02\x00\x04\x00\xa1\x0f\x00\x00" +
		"\x04\x00\x00\x00" + nobody + "\x10\x00\x04\x00" + nobody + "\x20\x00\x00\x00" + nobody)
	path := filepath.Join(t.TempDir(), "f")
	check(t, os.WriteFile(path, []byte("old"), 0o600), syscall.Setxattr(path, name, acl, 0), atomicfile.Write(path, strings.NewReader("new")))
	got := make([]byte, len(acl))
	if _, err := syscall.Getxattr(path, name, got); err != nil || !bytes.Equal(got, acl) {
		t.Errorf("got %x, %v", got, err)
	}
}

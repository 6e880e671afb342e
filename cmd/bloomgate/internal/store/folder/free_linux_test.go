package folder

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/quota"
	"github.com/bloomgate/bloomgate/internal/spell"
	"github.com/bloomgate/bloomgate/internal/stage"
	"github.com/bloomgate/bloomgate/internal/testenv"
)

// smallDisk is a file system of 12 MiB.
func smallDisk(t *testing.T) string {
	dir := t.TempDir()
	if err := unix.Mount("tmpfs", dir, "tmpfs", 0, "size=12m"); err != nil {
		testenv.Missing(t, "needs the right to mount a tmpfs: %v", err)
	}
	t.Cleanup(func() { must(0, unix.Unmount(dir, unix.MNT_DETACH)) })
	return dir
}

// takeTheRest is another program that uses up the disk.
func takeTheRest(t *testing.T, disk string) {
	file := must(os.CreateTemp(disk, "other"))
	defer file.Close()
	if _, err := file.Write(make([]byte, 16<<20)); !errors.Is(err, unix.ENOSPC) {
		t.Fatalf("filling the disk: %v", err)
	}
}

func TestADropFreesAFullDisk(t *testing.T) {
	t.Parallel()
	// A snapshot of the medium one needs more room than the journal can give back.
	large, medium, small := stage.Config{Capacity: 3e6, Rate: 0.01}, stage.Config{Capacity: 7e5, Rate: 0.01}, stage.Config{Capacity: 1000, Rate: 0.01}
	for name, c := range map[string]struct {
		kept    stage.Config
		prepare func(o opened)
		restart bool
	}{
		"in the journal":  {small, func(o opened) { o.add("large", slices.Repeat([]string{"k"}, 400_000)...) }, false},
		"in an upload":    {medium, func(o opened) { must(0, o.upload("large", o.export("large"))) }, false},
		"in a snapshot":   {medium, opened.snapshot, false},
		"after a restart": {medium, opened.snapshot, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			disk := smallDisk(t)
			o := open(t, filepath.Join(disk, "data"))
			o.create("large", large, false)
			o.create("kept", c.kept, false)
			c.prepare(o)
			var acknowledged []string
			add := func(times int) error {
				key := fmt.Sprint(len(acknowledged))
				_, err := o.Add(ctx, "kept", batch(spell.ToStore, slices.Repeat([]string{key}, times)...))
				if err = errors.Join(err, o.Commit()); err == nil {
					acknowledged = append(acknowledged, key)
				}
				return err
			}
			must(0, add(1))
			takeTheRest(t, disk)
			for times := 1 << 14; times > 0; {
				if err := add(times); errors.Is(err, quota.ErrNoRoom) {
					times /= 2
				} else if err != nil {
					t.Fatal(err)
				}
			}
			if c.restart {
				must(0, o.Close())
				o = open(t, o.dir)
			}
			takeTheRest(t, disk)

			if err := errors.Join(o.Drop(ctx, "large"), o.Commit()); err != nil {
				t.Fatal(err)
			}
			for range 200 { // more than the journal had in reserve
				testenv.Eventually(t, "room for an add", func() bool { return add(1000) == nil })
			}
			o = o.crash()
			o.answers("kept", true, acknowledged...)
			if names := must(o.Names(ctx)); !slices.Equal(names, []string{"kept"}) {
				t.Errorf("the folder has %q", names)
			}
		})
	}
}

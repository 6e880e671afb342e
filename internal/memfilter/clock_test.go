package memfilter

import (
	"bytes"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bloomgate/bloomgate/internal/stage"
)

const (
	hour  = time.Hour // the window
	years = 10 * 365 * 24 * time.Hour
)

// machine has a wall clock that can be set wrong. Its monotonic clock is the bubble's.
type machine struct {
	*testing.T
	wrongBy time.Duration
	spec    stage.Spec
}

func (m *machine) start(keys ...string) *Filter { return m.add(must(New(m.spec, nil)), keys...) }

func (m *machine) add(f *Filter, keys ...string) *Filter {
	for _, key := range keys {
		f.Add(m.spec.Hasher().String(key))
	}
	return f
}

func (m *machine) save(f *Filter) []byte {
	var file bytes.Buffer
	must(f.WriteTo(&file))
	return file.Bytes()
}

func (m *machine) open(file []byte) *Filter { return must(Read(bytes.NewReader(file), nil)) }

func (m *machine) want(f *Filter, present bool, keys ...string) {
	m.Helper()
	for _, key := range keys {
		if f.Has(m.spec.Hasher().String(key)) != present {
			m.Errorf("%q: present is %v", key, !present)
		}
	}
}

// command is a short-lived process that adds to a file.
func (m *machine) command(file []byte, keys ...string) []byte {
	return m.save(m.add(m.open(file), keys...))
}

// wantWorking checks that commands on a file keep each key for a window, and no longer than 1.5.
func (m *machine) wantWorking(file []byte) []byte {
	m.Helper()
	for _, key := range []string{"a", "b", "c"} {
		file = m.command(file, key)
		time.Sleep(hour)
		m.want(m.open(file), true, key)
		time.Sleep(hour / 2)
		m.want(m.open(file), false, key)
		time.Sleep(7 * time.Minute)
	}
	return file
}

func TestWrongClock(t *testing.T) {
	system := wallClock
	defer func() { wallClock = system }()
	for name, story := range map[string]func(m *machine){
		"a running filter goes by the time that passes": func(m *machine) {
			for _, jump := range []time.Duration{years, -years, hour} {
				f := m.start("before")
				m.wrongBy = jump
				m.want(m.add(f, "during"), true, "before")
				m.wrongBy = 0
				m.add(f, "after")
				time.Sleep(hour)
				m.want(f, true, "before", "during", "after")
				time.Sleep(hour / 2)
				m.want(f, false, "before", "during", "after")
			}
		},
		"a file that a running filter saved while ahead": func(m *machine) {
			f := m.start("before")
			m.wrongBy = years
			file := m.save(f)
			m.want(m.open(file), true, "before")
			m.wrongBy = 0
			file = m.command(file)
			time.Sleep(hour)
			m.want(m.open(file), true, "before")
			time.Sleep(hour / 2)
			m.want(m.open(m.wantWorking(file)), false, "before")
		},
		"a file that a command wrote while ahead": func(m *machine) {
			file := m.save(m.start())
			m.wrongBy = years
			file = m.command(file, "during")
			m.wrongBy = 0
			reader := m.open(file)
			file = m.command(file)
			time.Sleep(hour)
			m.want(reader, true, "during")
			time.Sleep(hour / 2)
			m.want(reader, false, "during")
			m.want(m.open(m.wantWorking(file)), false, "during")
		},
		"a file that was opened while ahead": func(m *machine) {
			file := m.save(m.start("before"))
			m.wrongBy = years
			reader, writer := m.open(file), m.add(m.open(file), "during")
			m.want(reader, false, "before") // ten years on disk look the same
			m.wrongBy = 0
			m.want(reader, true, "before")
			file = m.save(writer)
			time.Sleep(hour)
			m.want(m.open(file), true, "before", "during")
			time.Sleep(hour)
			m.want(reader, false, "before")
			m.want(m.open(file), false, "before", "during")
			m.wantWorking(file)
		},
		"a file that a command wrote while behind": func(m *machine) {
			file := m.save(m.start("before"))
			m.wrongBy = -years
			file = m.command(m.command(file, "during"), "again")
			m.wrongBy = 0
			m.want(m.open(file), true, "before", "during", "again")
			m.wantWorking(file)
		},
		"a file from a filter that slept, or began before the clock was set": func(m *machine) {
			f := m.start()
			for range 8 {
				m.wrongBy += 100*hour + 7*time.Minute
				file := m.save(m.add(f, "awake"))
				time.Sleep(hour)
				m.want(m.open(file), true, "awake")
				time.Sleep(hour)
				m.want(m.open(file), false, "awake")
			}
		},
		"a key that is dated ahead does not cover one that lasts longer": func(m *machine) {
			m.wrongBy = years
			early := m.start("key")
			m.wrongBy = 0
			time.Sleep(hour / 2)
			late := m.start("key")
			if early.Covers(late) || !late.Covers(early) {
				m.Errorf("the early covers the late: %v; the late covers the early: %v", early.Covers(late), late.Covers(early))
			}
		},
		"a merge of filters from before and after a jump": func(m *machine) {
			early := m.start("early")
			m.wrongBy = years
			late := m.start("late")
			must(0, early.Merge(late))
			must(0, late.Merge(early))
			time.Sleep(hour)
			m.want(early, true, "early", "late")
			m.want(late, true, "early", "late")
			time.Sleep(hour)
			m.want(early, false, "early", "late")
			m.want(late, false, "early", "late")
		},
	} {
		t.Run(name, func(t *testing.T) {
			for _, offset := range []time.Duration{0, 13 * time.Minute, hour/2 - 1} {
				synctest.Test(t, func(t *testing.T) {
					m := &machine{T: t, spec: must(stage.NewSpec(stage.Config{Capacity: 10, Rate: exact, Window: hour}, stage.Kind{}))}
					wallClock = func() int64 { return time.Now().Add(m.wrongBy).UnixNano() }
					time.Sleep(offset)
					story(m)
				})
			}
		})
	}
}

func TestAReplayWhileTheClockIsBehind(t *testing.T) {
	m := &machine{T: t, spec: must(stage.NewSpec(stage.Config{Capacity: 10, Rate: exact, Window: hour}, stage.Kind{}))}
	recorded, now := time.Now().UnixNano(), time.Now().Add(-years).UnixNano()
	f := must(Read(bytes.NewReader(m.save(m.start("in the snapshot"))), func() int64 { return now }))
	now = recorded
	m.add(f, "in the journal").UseSystemClock()
	m.want(f, true, "in the snapshot", "in the journal")
}

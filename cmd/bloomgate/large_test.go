package main

import (
	"bytes"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/bloomgate/bloomgate/internal/filterfile"
	"github.com/bloomgate/bloomgate/internal/memfilter"
	"github.com/bloomgate/bloomgate/internal/stage"
)

func TestOneKeyReadsOnlyItsShard(t *testing.T) {
	t.Parallel()
	filter, keys := tempFile(t, "f"), string(numbers(1, 1000))
	succeed(t, keys, "build", filter, "--capacity", "7M")
	holds(t, filter, keys)
	if r := try(t, "", "check", filter, "--key", "0"); r.status != 1 {
		t.Errorf("an absent key: %+v", r)
	}

	file := must(os.ReadFile(filter))
	header := must(filterfile.ReadHeader(bytes.NewReader(file)))
	shape := header.Stages[0].Geometry
	own, _ := shape.Locate(nil, header.Spec.Hasher().String("7"))
	damage := func(shard uint64) {
		file[len(header.Encode())+int(shard)*(8*header.ShardWords(header.Stages[0])+8)] ^= 1
		must(0, os.WriteFile(filter, file, 0o666))
	}
	for shard := range shape.Shards {
		if shard != own {
			damage(shard)
		}
	}
	holds(t, filter, "", "--key", "7")
	holds(t, filter, "7\n")
	if out := succeed(t, "", "explain", filter, "7"); !strings.Contains(out, "maybe") {
		t.Errorf("explain prints %q", out)
	}
	fail(t, "fail their checksum", "info", filter)
	if r := try(t, keys, "check", "-v", filter); r.status != 2 || r.out != "" {
		t.Errorf("many keys: %+v", r)
	}

	damage(own)
	fail(t, "fail their checksum", "check", "-v", filter, "--key", "7")
	fail(t, "fail their checksum", "explain", filter, "7")
}

func TestOneKeyIsSoughtInEveryLiveStage(t *testing.T) {
	t.Parallel()
	const window = 1000 * time.Hour
	now := time.Now().Add(-window * 3 / 2)
	spec := must(stage.NewSpec(stage.Config{Capacity: 3e6, Rate: 0.01, Window: window}, stage.Kind{}))
	spell := spec.Hasher().String
	core := must(memfilter.New(spec, func() int64 { return now.UnixNano() }))
	core.Add(spell("expired"))
	now = now.Add(window)
	core.Add(spell("older"))
	var file bytes.Buffer
	must(core.WriteTo(&file))
	filter := tempFile(t, "f")
	must(0, os.WriteFile(filter, file.Bytes(), 0o666))

	if r := try(t, "", "check", filter, "--key", "expired"); r.status != 1 {
		t.Errorf("an expired key: %+v", r)
	}
	succeed(t, "newer\n", "add", filter)
	holds(t, filter, "older\n")
	holds(t, filter, "newer\n")
}

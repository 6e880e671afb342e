package redisengine

import (
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/bloomgate/bloomgate/internal/block"
	"github.com/bloomgate/bloomgate/internal/errs"
	"github.com/bloomgate/bloomgate/internal/stage"
)

const (
	layoutVersion = 1
	// maxShards keeps a table within 1 TiB.
	maxShards = 1 << 20
)

// header is all of a filter but its bits. It is stored as JSON.
type header struct {
	Version int `json:"version"`
	// ID tells this filter from an earlier one of the same name.
	ID   string     `json:"id"`
	Spec storedSpec `json:"spec"`
	// Created is the Spec that programs were last configured with. A rebuild may have outgrown it.
	Created   storedSpec `json:"created"`
	ExpiresAt int64      `json:"expiresAt,omitempty"` // Unix milliseconds
	// Histories are the replication IDs of the nodes that are known to have lost nothing.
	Histories []string `json:"histories"`

	// Generation changes when Tables are replaced, and not when one is added or expires.
	Generation string  `json:"generation"`
	Content    content `json:"content"`
	Tables     []table `json:"tables"`
	// Origin is the memfilter.Filter's that the generation was built from.
	Origin string `json:"origin,omitempty"`
	// Lead is how far the time of Tables is ahead of Redis's clock: see stage.Spec.Lead.
	Lead int64 `json:"lead,omitempty"`
	// Unwritten says that the generation has taken no add. The first one clears it before it sets a bit.
	Unwritten bool `json:"unwritten,omitempty"`
	// Lost says that the filter stands in for one that Redis has lost, or may have. Only a rebuild
	// or Trust clears it.
	Lost bool `json:"lost,omitempty"`
	// Watched says that some handle needs a tombstone to tell the filter's end from a loss.
	Watched bool `json:"watched,omitempty"`

	// A table is listed below before its first shard is made and until its last is removed,
	// so whatever a crash leaves behind can be found.
	Claim   *claim  `json:"claim,omitempty"`
	Build   *build  `json:"build,omitempty"`
	Retired []table `json:"retired,omitempty"`
}

// content says why a generation can be believed.
type content string

const (
	unbuilt       content = "unbuilt" // it cannot
	declaredEmpty content = "empty"
	built         content = "built"
)

// table is a stage whose shards are in Redis.
type table struct {
	ID         string `json:"id"`
	Number     int    `json:"number"` // from 1, rising within a generation
	Shards     uint64 `json:"shards"`
	PartBlocks uint64 `json:"partBlocks"`
	Probes     int    `json:"probes"`
	Capacity   uint64 `json:"capacity"`
	Slice      int64  `json:"slice,omitempty"`
	Held       uint64 `json:"held,omitempty"` // keys that a growing stage was uploaded with
}

// claim is one writer's turn to upload the next table, so that a fleet does not upload one each.
type claim struct {
	Table table `json:"table"`
	Until int64 `json:"until"` // Unix milliseconds
}

// build is a running rebuild. Its presence is the fence that sends adds to the journal.
type build struct {
	ID     string     `json:"id"`
	Spec   storedSpec `json:"spec"` // how the journal's keys are spelled
	Tables []table    `json:"tables,omitempty"`
	// Closing holds adds back for the moment that it takes to empty the journal and switch.
	Closing bool `json:"closing,omitempty"`
}

// storedSpec fixes the stored names of a stage.Spec's fields.
type storedSpec struct {
	Capacity    uint64        `json:"capacity"`
	Rate        float64       `json:"rate"`
	Grow        bool          `json:"grow,omitempty"`
	Window      time.Duration `json:"window,omitempty"`
	Seed        uint64        `json:"seed,omitempty,string"`
	Scheme      string        `json:"scheme,omitempty"`
	IntegerKeys bool          `json:"integerKeys,omitempty"`
	WideHash    bool          `json:"wideHash,omitempty"`
	Tries       int           `json:"tries"`
}

func stored(s stage.Spec) storedSpec {
	return storedSpec{s.Capacity, s.Rate, s.Grow, s.Window, s.Seed, s.Scheme, s.IntegerKeys, s.WideHash, s.Tries}
}

func (s storedSpec) spec() stage.Spec {
	return stage.Spec{
		Config:   stage.Config{Capacity: s.Capacity, Rate: s.Rate, Grow: s.Grow, Window: s.Window, Seed: s.Seed, Scheme: s.Scheme},
		Kind:     stage.Kind{IntegerKeys: s.IntegerKeys},
		WideHash: s.WideHash, Tries: s.Tries,
	}
}

// staging is the Spec that the live tables follow. Those of an unbuilt filter hold only the
// adds made during its build, to pick their winners, so they start small.
func (h *header) staging() stage.Spec {
	spec := h.Spec.spec()
	if h.Content == unbuilt {
		spec.Capacity, spec.Grow, spec.Window = 1<<14, true, 0
	}
	return spec
}

func newID() string {
	var id [8]byte
	_, _ = rand.Read(id[:]) // it never fails
	return hex.EncodeToString(id[:])
}

func newTable(st stage.Stage, before []table) table {
	g, number := st.Geometry, 1
	if len(before) > 0 {
		number += before[len(before)-1].Number
	}
	return table{ID: newID(), Number: number, Shards: g.Shards, PartBlocks: g.PartBlocks, Probes: g.Probes, Capacity: st.Capacity, Slice: st.Slice}
}

func (t table) geometry() block.Geometry {
	return block.Geometry{Shards: t.Shards, PartBlocks: t.PartBlocks, Probes: t.Probes}
}

func (t table) stage() stage.Stage {
	return stage.Stage{Geometry: t.geometry(), Capacity: t.Capacity, Slice: t.Slice}
}

func stagesOf(tables []table) []stage.Stage {
	stages := make([]stage.Stage, len(tables))
	for i, t := range tables {
		stages[i] = t.stage()
	}
	return stages
}

func holds(tables []table, id string) bool {
	return slices.ContainsFunc(tables, func(t table) bool { return t.ID == id })
}

// time is the time that tables go by when Redis's clock shows now.
func (h *header) time(now int64) int64 {
	if len(h.Tables) == 0 {
		return now
	}
	return now + h.staging().Lead(h.Tables[len(h.Tables)-1].stage(), h.Lead, now)
}

// live is the tables that have not expired when Redis's clock shows now.
func (h *header) live(now int64) []table {
	spec, tables, now := h.staging(), h.Tables, h.time(now)
	for len(tables) > 0 && spec.Expired(tables[0].stage(), now) {
		tables = tables[1:]
	}
	return tables
}

// wanted is the tables that are in use or being uploaded.
func (h *header) wanted() []table {
	tables := slices.Clone(h.Tables)
	if h.Claim != nil {
		tables = append(tables, h.Claim.Table)
	}
	if h.Build != nil {
		tables = append(tables, h.Build.Tables...)
	}
	return tables
}

// all is every table that may have a shard in Redis.
func (h *header) all() []table { return append(h.wanted(), h.Retired...) }

func (h *header) building(id string) bool { return h.Build != nil && h.Build.ID == id }

func (h *header) dropClaim() {
	if h.Claim != nil {
		h.Retired, h.Claim = append(h.Retired, h.Claim.Table), nil
	}
}

func (h *header) dropBuild() {
	if h.Build != nil {
		h.Retired, h.Build = append(h.Retired, h.Build.Tables...), nil
	}
}

// replace starts a new generation.
func (h *header) replace(generation string, c content, tables []table) {
	h.dropClaim()
	h.Retired = append(h.Retired, h.Tables...)
	h.Generation, h.Content, h.Tables, h.Unwritten, h.Origin = generation, c, tables, false, ""
}

// clone gives a header that can be changed without touching h.
func (h header) clone() header {
	h.Histories, h.Tables, h.Retired = slices.Clone(h.Histories), slices.Clone(h.Tables), slices.Clone(h.Retired)
	if h.Build != nil {
		b := *h.Build
		b.Tables = slices.Clone(b.Tables)
		h.Build = &b
	}
	return h
}

func decodeHeader(text string) (h header, err error) {
	// A later version may give the other fields other types, and json still fills this one.
	if err = json.Unmarshal([]byte(text), &h); h.Version > layoutVersion {
		return h, fmt.Errorf("%w: its keys have layout %d, and this program knows up to %d; upgrade bloomgate",
			errs.Incompatible, h.Version, layoutVersion)
	}
	if err == nil {
		err = h.check()
	}
	if err != nil {
		return h, fmt.Errorf("%w: its header cannot be read (%w); drop it and build it again", errs.Corrupt, err)
	}
	return h, nil
}

func (h *header) check() error {
	if h.Version != layoutVersion || h.ID == "" || !slices.Contains([]content{unbuilt, declaredEmpty, built}, h.Content) {
		return errors.New("fields are missing")
	}
	for _, t := range h.all() {
		if t.ID == "" || t.Number < 1 || !t.geometry().Valid() || t.Shards > maxShards {
			return errors.New("a table of an impossible size")
		}
	}
	if err := h.Spec.spec().Check(); err != nil {
		return err
	}
	if len(h.Tables) == 0 {
		return nil // the first add makes one
	}
	return h.staging().CheckStages(stagesOf(h.Tables))
}

package memfilter

import (
	"github.com/bloomgate/bloomgate/internal/block"
	"github.com/bloomgate/bloomgate/internal/stage"
)

// FromTables makes a filter of stages and their bits, which it keeps: the reverse of Stages.
// The spec must not be a counting one. A nil clock is the system's.
func FromTables(spec stage.Spec, clock Clock, stages []stage.Stage, tables []*block.Table) *Filter {
	parts := make([]*part, len(stages))
	for i, st := range stages {
		parts[i] = &part{Stage: st, table: tables[i]}
	}
	f := assemble(spec, clock, parts)
	if len(parts) > 0 {
		f.recount(parts[len(parts)-1])
	}
	return f
}

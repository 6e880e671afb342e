package store

// State is what a server knows of a filter beside its file and its expiry. Dumps and the folder's
// journal hold it as encoding/binary writes it, so its fields are fixed.
type State struct {
	Items         uint64 // 0 where nothing counts them
	Expansion     uint16
	Strict, Added bool
}

// State is the part of a Status that a copy keeps.
func (s Status) State() State {
	state := State{Expansion: s.Expansion, Strict: s.Strict, Added: s.Added}
	if s.Items != nil {
		state.Items = *s.Items
	}
	return state
}

package bloomgate

import "github.com/bloomgate/bloomgate/internal/stage"

// Plan predicts the [Info] of a filter that holds cfg.Capacity keys, without making it: how
// many bytes and hashes the rate costs. With a Window it is the most that the filter takes.
// A [Counting] filter takes five times the bytes.
func Plan(cfg Config) (Info, error) {
	spec, err := stage.NewSpec(stage.Config(cfg), stage.Kind{})
	if err != nil {
		return Info{}, err
	}
	info, err := spec.Plan(cfg.Capacity)
	return Info(info), err
}

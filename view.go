package bloomgate

import (
	"context"

	"github.com/bloomgate/bloomgate/internal/block"
	"github.com/bloomgate/bloomgate/internal/memfilter"
	"github.com/bloomgate/bloomgate/internal/spell"
)

// view is a filter in memory as a Set and a Remover. Its calls never block, so they have no
// use for a context.
type view struct {
	core    *memfilter.Filter
	speller spell.Speller
}

func viewOf(core *memfilter.Filter) (*view, error) {
	speller, err := core.Spec().Speller()
	if err != nil {
		return nil, err
	}
	return &view{core, speller}, nil
}

func (v *view) Add(_ context.Context, keys ...string) ([]bool, error) {
	if v.speller.Raw() {
		return v.doRaw(memfilter.Adding, keys), nil
	}
	return v.do(spell.ToStore, keys, func(b *spell.Batch) ([]bool, error) { return v.core.AddBatch(nil, b), nil })
}

func (v *view) Has(_ context.Context, keys ...string) ([]bool, error) {
	if v.speller.Raw() {
		return v.doRaw(memfilter.Checking, keys), nil
	}
	return v.do(spell.ToCheck, keys, func(b *spell.Batch) ([]bool, error) { return v.core.HasBatch(nil, b), nil })
}

func (v *view) Remove(_ context.Context, keys ...string) ([]bool, error) {
	return v.do(spell.ToStore, keys, func(b *spell.Batch) ([]bool, error) { return v.core.RemoveBatch(nil, b) })
}

func (v *view) Info(context.Context) (Info, error) { return Info(v.core.Info()), nil }

func (v *view) Traits() Traits {
	spec := v.core.Spec()
	return Traits{Config: Config(spec.Config), Counting: spec.Counting, IntegerKeys: spec.IntegerKeys, Local: true}
}

func (v *view) do(use spell.Use, keys []string, work func(*spell.Batch) ([]bool, error)) ([]bool, error) {
	batch, err := v.speller.Spell(use, keys)
	if err != nil {
		return nil, err
	}
	defer batch.Release()
	return work(batch)
}

// doRaw hashes as it goes, since no key can be refused.
func (v *view) doRaw(op memfilter.Operation, keys []string) []bool {
	answers := make([]bool, len(keys))
	v.core.Do(op, block.KeysOf(keys, false), answers)
	return answers
}

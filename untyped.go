package bloomgate

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"unsafe"

	"github.com/bloomgate/bloomgate/internal/block"
	"github.com/bloomgate/bloomgate/internal/filterfile"
	"github.com/bloomgate/bloomgate/internal/memfilter"
	"github.com/bloomgate/bloomgate/internal/stage"
)

// untyped is the work of Filter and Counting, on keys given by their address. It has no type
// parameter, and their methods are single calls of it that inline: through generic code each
// lookup took twice as long.
type untyped struct {
	_        [0]func() // not comparable, so the API does not promise that these fields stay so
	single   block.Single
	core     *memfilter.Filter
	integers bool
}

// keyType is what is left of K.
type keyType struct {
	size    uintptr
	integer bool
}

func typeOf[K Key]() keyType {
	t := reflect.TypeFor[K]()
	return keyType{t.Size(), t.Kind() != reflect.String && t.Kind() != reflect.Slice}
}

func wrap(core *memfilter.Filter, key keyType) untyped {
	return untyped{core: core, integers: key.integer, single: block.NewSingle(core, core.Table(), core.Spec().Hasher(), key.size, key.integer)}
}

func create(cfg Config, key keyType, counting bool) (untyped, error) {
	spec, err := stage.NewSpec(stage.Config(cfg), stage.Kind{Counting: counting, IntegerKeys: key.integer})
	if err != nil {
		return untyped{}, err
	}
	if spec.Scheme != "" {
		return untyped{}, errors.New("a scheme can refuse a key, and this type's calls return no error: use NewSet or NewCountingSet")
	}
	core, err := memfilter.New(spec, nil)
	if err != nil {
		return untyped{}, err
	}
	return wrap(core, key), nil
}

func read(r io.Reader, key keyType, counting bool) (untyped, error) {
	header, err := filterfile.ReadHeader(r)
	if err != nil {
		return untyped{}, err
	}
	if advice := mismatch(header.Spec, stage.Kind{Counting: counting, IntegerKeys: key.integer}); advice != "" {
		return untyped{}, fmt.Errorf("%w: %s", ErrIncompatible, advice)
	}
	core, err := memfilter.ReadRest(r, header, nil)
	if err != nil {
		return untyped{}, err
	}
	return wrap(core, key), nil
}

func mismatch(stored stage.Spec, wanted stage.Kind) (advice string) {
	switch {
	case stored.Scheme != "":
		return fmt.Sprintf("its keys are spelled by the scheme %q; import package normalize and open it with ReadSet", stored.Scheme)
	case stored.IntegerKeys && !wanted.IntegerKeys:
		return "it has integer keys; read it with an integer key type"
	case !stored.IntegerKeys && wanted.IntegerKeys:
		return "its keys are bytes; read it with a string or []byte key type"
	case stored.Counting && !wanted.Counting:
		return "it is a counting filter; read it with ReadCounting"
	case !stored.Counting && wanted.Counting:
		return "it has no counters; read it with Read"
	}
	return ""
}

// made keeps a zero value from passing for an empty filter, which would say "no" to everything.
func (u *untyped) made() *memfilter.Filter {
	if u.core == nil {
		panic("bloomgate: use of a filter that was not made by a New or Read function")
	}
	return u.core
}

// has and add are not generic, or the packages of their callers could not inline them.
func (u *untyped) has(key unsafe.Pointer) bool { return u.single.Has(key) }

// add is for filters without counters.
func (u *untyped) add(key unsafe.Pointer) bool { return u.single.Add(key) }

func (u *untyped) view() Set {
	view, _ := viewOf(u.made()) // only a scheme can fail, and there is none
	return view
}

// many appends an operation's answers for keys to dst.
func (u *untyped) many(op memfilter.Operation, dst []bool, keys block.Keys) []bool {
	all := slices.Grow(dst, keys.Len())[:len(dst)+keys.Len()]
	u.made().Do(op, keys, all[len(dst):])
	return all
}

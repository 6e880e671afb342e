package rediscache

import (
	"encoding/json"
	"fmt"
	"reflect"
)

// exactJSON refuses a value that would not come back as it is. JSON silently drops unexported
// fields, turns an integer in an interface into a float, and replaces bytes that are not UTF-8.
func exactJSON[V any](value any) ([]byte, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	var back V
	if err := json.Unmarshal(data, &back); err != nil {
		return nil, err
	}
	if path, differs := difference(reflect.ValueOf(value), reflect.ValueOf(any(back))); differs {
		return nil, fmt.Errorf("JSON would change %T%s", value, path)
	}
	return data, nil
}

// difference names the field in which a and b differ. Unlike reflect.DeepEqual it takes nil for
// empty, and believes a type's Equal method, as that of time.Time.
func difference(a, b reflect.Value) (path string, differs bool) {
	if !a.IsValid() || !b.IsValid() || a.Type() != b.Type() {
		return "", a.IsValid() || b.IsValid()
	}
	switch a.Kind() {
	case reflect.Pointer, reflect.Interface:
		return difference(a.Elem(), b.Elem())
	case reflect.Struct:
		if equal := a.MethodByName("Equal"); equal.IsValid() && a.CanInterface() &&
			equal.Type() == reflect.FuncOf([]reflect.Type{a.Type()}, []reflect.Type{reflect.TypeFor[bool]()}, false) {
			return "", !equal.Call([]reflect.Value{b})[0].Bool()
		}
		for i := range a.NumField() {
			if path, differs := difference(a.Field(i), b.Field(i)); differs {
				return "." + a.Type().Field(i).Name + path, true
			}
		}
		return "", false
	case reflect.Slice, reflect.Array:
		differs = a.Len() != b.Len()
		for i := 0; i < a.Len() && !differs; i++ {
			path, differs = difference(a.Index(i), b.Index(i))
		}
		return path, differs
	case reflect.Map:
		differs = a.Len() != b.Len()
		for entry := a.MapRange(); !differs && entry.Next(); {
			path, differs = difference(entry.Value(), b.MapIndex(entry.Key()))
		}
		return path, differs
	case reflect.Func:
		return "", !a.IsNil()
	}
	return "", !a.Equal(b)
}

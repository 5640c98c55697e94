//go:build linux && (amd64 || arm64)

package keeper

import (
	"encoding/binary"
	"errors"
	"reflect"
)

// The control messages are plain data, written field by field. JSON would alter
// a path that is not UTF-8, and gob adds half a millisecond to every start.
// Package wire lists its fields by hand only because the stub cannot import reflect.

var errGarbled = errors.New("a garbled message; the helper binary may be from another version of cordon")

func encode(b []byte, v reflect.Value) []byte {
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			b = encode(b, v.Field(i))
		}
	case reflect.Pointer:
		if b = encode(b, reflect.ValueOf(!v.IsNil())); !v.IsNil() {
			b = encode(b, v.Elem())
		}
	case reflect.String:
		b = append(binary.AppendUvarint(b, uint64(v.Len())), v.String()...)
	case reflect.Slice:
		b = binary.AppendUvarint(b, uint64(v.Len()))
		for i := range v.Len() {
			b = encode(b, v.Index(i))
		}
	case reflect.Map:
		b = binary.AppendUvarint(b, uint64(v.Len()))
		for key, value := range v.Seq2() {
			b = encode(encode(b, key), value)
		}
	case reflect.Bool:
		if b = append(b, 0); v.Bool() {
			b[len(b)-1] = 1
		}
	default:
		b = binary.AppendUvarint(b, v.Convert(reflect.TypeFor[uint64]()).Uint())
	}
	return b
}

// decode fills v, and returns what is left of b.
func decode(b []byte, v reflect.Value) (_ []byte, err error) {
	if v.Kind() == reflect.Struct {
		for i := 0; i < v.NumField() && err == nil; i++ {
			b, err = decode(b, v.Field(i))
		}
		return b, err
	}
	n, size := binary.Uvarint(b)
	counted := v.Kind() == reflect.String || v.Kind() == reflect.Slice || v.Kind() == reflect.Map
	if size <= 0 || counted && n > uint64(len(b)-size) {
		return nil, errGarbled
	}
	switch b = b[size:]; {
	case n == 0:
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return decode(b, v.Elem())
	case v.Kind() == reflect.String:
		v.SetString(string(b[:n]))
		b = b[n:]
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), int(n), int(n)))
		for i := 0; i < v.Len() && err == nil; i++ {
			b, err = decode(b, v.Index(i))
		}
	case v.Kind() == reflect.Map:
		for v.Set(reflect.MakeMap(v.Type())); n > 0 && err == nil; n-- {
			key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
			if b, err = decode(b, key); err == nil {
				b, err = decode(b, value)
			}
			v.SetMapIndex(key, value)
		}
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	default:
		v.Set(reflect.ValueOf(n).Convert(v.Type()))
	}
	return b, err
}

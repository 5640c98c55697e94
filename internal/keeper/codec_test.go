//go:build linux && (amd64 || arm64)

package keeper

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func roundTrip[T any](t *testing.T) {
	values := rapid.Make[T]()
	for seed := range 50 {
		sent := values.Example(seed)
		data := encode(nil, reflect.ValueOf(sent))
		var got T
		rest, err := decode(data, reflect.ValueOf(&got).Elem())
		require.NoError(t, err)
		require.Empty(t, rest)
		require.True(t, alike(reflect.ValueOf(sent), reflect.ValueOf(got)), "%+v\n%+v", sent, got)
		_, err = decode(data[:len(data)-1], reflect.New(reflect.TypeFor[T]()).Elem())
		require.ErrorIs(t, err, errGarbled)
	}
}

// alike is equality for which empty is nil.
func alike(a, b reflect.Value) bool {
	same := true
	switch a.Kind() {
	case reflect.Pointer:
		return a.IsNil() == b.IsNil() && (a.IsNil() || alike(a.Elem(), b.Elem()))
	case reflect.Struct:
		for i := range a.NumField() {
			same = same && alike(a.Field(i), b.Field(i))
		}
	case reflect.Slice:
		for i := range max(a.Len(), b.Len()) {
			same = same && a.Len() == b.Len() && alike(a.Index(i), b.Index(i))
		}
	default:
		same = a.Kind() == reflect.Map && a.Len()+b.Len() == 0 || reflect.DeepEqual(a.Interface(), b.Interface())
	}
	return same
}

func TestMessagesSurviveTheTrip(t *testing.T) {
	roundTrip[boot](t)
	roundTrip[Call](t)
	roundTrip[Answer](t)
}

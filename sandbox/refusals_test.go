package sandbox

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cordon/cordon/internal/proxy"
)

func refusedTargets(l *refusalLog, id string) (targets []string) {
	for _, d := range l.refusals(id) {
		targets = append(targets, d.Target)
	}
	return targets
}

func TestRetriesPushNoRefusalOut(t *testing.T) {
	var l refusalLog
	quiet, retrying, scanning := l.nextID(), l.nextID(), l.nextID()
	l.note(proxy.Refusal{Client: quiet, Host: "a.test", Port: 80})
	l.note(proxy.Refusal{Client: retrying, Host: "b.test", Port: 80})
	for i := range 2 * refusalsKept {
		l.note(proxy.Refusal{Client: retrying, Host: "c.test", Port: 80})
		l.note(proxy.Refusal{Client: scanning, Host: fmt.Sprint(i, ".test"), Port: 80})
	}
	require.Equal(t, []string{"a.test:80"}, refusedTargets(&l, quiet))
	require.Equal(t, []string{"b.test:80", "c.test:80"}, refusedTargets(&l, retrying))
	require.Len(t, l.refusals(scanning), refusalsPerCommand)
	require.Equal(t, "0.test:80", l.refusals(scanning)[0].Target)
}

func TestARefusalThatNamesNoCommand(t *testing.T) {
	for _, client := range []string{"", "a name of its own"} {
		var l refusalLog
		r, before := proxy.Refusal{Client: client, Host: "a.test", Port: 80}, l.nextID()
		l.note(r)
		after := l.nextID()
		require.Equal(t, []string{"a.test:80"}, refusedTargets(&l, before))
		require.Empty(t, l.refusals(after))
		l.note(r)
		require.Len(t, l.refusals(after), 1)
		for r.Port = range 2 * refusalsKept {
			l.note(r)
		}
		require.Len(t, l.refused, refusalsKept)
	}
}

package hooks

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTrustCoversTheWindowsCommand(t *testing.T) {
	trusted := handler{Type: "command", Command: "vet"}
	edited := trusted
	edited.CommandWindows = "other"
	assert.NotEqual(t, trustHash(PreToolUse, nil, trusted), trustHash(PreToolUse, nil, edited))
}

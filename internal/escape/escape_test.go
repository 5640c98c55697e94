package escape

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEscapes(t *testing.T) {
	const text = "é \"a\"\x1b[2K\r\u202e\u009b\x9b\x7f\u2028\ufffd\n"
	const want = `é "a"\x1b[2K\r\u202e\u009b\x9b\x7f\u2028` + "\ufffd"
	assert.Equal(t, want+`\n`, Line(text))
	assert.Equal(t, want+"\n", Text(text))
}

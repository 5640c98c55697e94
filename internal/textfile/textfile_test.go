package textfile_test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cordon/cordon/internal/textfile"
)

func TestDecoding(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f")
	for raw, want := range map[string]string{
		"": "", "a": "a", "é\r\n": "é\r\n", "a\xffb": "a\xffb",
		"\xef\xbb\xbfé": "é", "\xff\xfe\xe9\x00": "é", "\xfe\xff\x00\xe9": "é",
	} {
		require.NoError(t, os.WriteFile(path, []byte(raw), 0o600))
		got, err := textfile.Read(path, int64(len(raw)))
		require.NoError(t, err)
		assert.Equal(t, want, string(got))
		got, err = io.ReadAll(textfile.Decode(strings.NewReader(raw)))
		require.NoError(t, err)
		assert.Equal(t, want, string(got))
	}
}

func TestRefusals(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "f")
	require.NoError(t, os.WriteFile(path, []byte("abc"), 0o600))
	_, err := textfile.Read(path, 2)
	assert.ErrorIs(t, err, textfile.ErrTooLarge)
	_, err = textfile.Read(dir, 2)
	assert.ErrorIs(t, err, textfile.ErrNotRegular)
	_, err = textfile.Read(filepath.Join(path, "below"), 2)
	assert.True(t, textfile.Absent(err))
}

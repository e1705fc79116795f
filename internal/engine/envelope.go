package engine

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/zeebo/xxh3"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/vfs"
)

// formatVersion is the version of everything that a store writes.
const formatVersion = 1

// The store file and each manifest are a line with the checksum of the rest, a
// line with the format version, and JSON. The first two lines will never change,
// so that any version can tell a newer file from a damaged one.
const (
	checksumLine = "%016x\n"
	versionLine  = "daybook %d\n"
)

func sealEnvelope[T any](content *T) ([]byte, error) {
	text, err := json.Marshal(content)
	body := fmt.Appendf(nil, versionLine+"%s\n", formatVersion, text)
	return append(fmt.Appendf(nil, checksumLine, xxh3.Hash(body)), body...), err
}

func writeEnvelope[T any](fs vfs.FS, name string, content *T) error {
	data, err := sealEnvelope(content)
	if err != nil {
		return err
	}
	return vfs.Replace(fs, name, data)
}

func readEnvelope[T any](fs vfs.FS, name string) (*T, error) {
	data, err := fs.ReadFile(name)
	if err != nil {
		return nil, err
	}
	return openEnvelope[T](name, data)
}

func openEnvelope[T any](name string, data []byte) (*T, error) {
	checksum, body, _ := bytes.Cut(data, []byte("\n"))
	if string(checksum)+"\n" != fmt.Sprintf(checksumLine, xxh3.Hash(body)) {
		return nil, apierr.Errorf(api.ErrDamaged, "%s is damaged: its checksum fails", name)
	}
	version, text, _ := bytes.Cut(body, []byte("\n"))
	if string(version)+"\n" != fmt.Sprintf(versionLine, formatVersion) {
		return nil, fmt.Errorf("%s is in the format %q, which is newer than this program: upgrade Daybook", name, version)
	}
	content := new(T)
	if err := json.Unmarshal(text, content); err != nil {
		return nil, apierr.Errorf(api.ErrDamaged, "%s is damaged: %w", name, err)
	}
	return content, nil
}

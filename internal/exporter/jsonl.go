package exporter

import (
	"io"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/row"
)

type jsonLines struct {
	out  io.Writer
	line []byte
}

func (j *jsonLines) encode(event *api.Event) error {
	j.line = append(row.AppendEventJSON(j.line[:0], event), '\n')
	_, err := j.out.Write(j.line)
	return err
}

func (*jsonLines) finish() error { return nil }

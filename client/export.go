package client

import (
	"context"
	"io"
	"strconv"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/wire"
)

// ExportTable has the server write the events that match a query as "csv" or
// "parquet", and returns how many there were. After an error, what was written is incomplete.
func (b *Book) ExportTable(ctx context.Context, w io.Writer, format string, query api.Query) (int64, error) {
	if query.Sort != "" || query.Newest || query.Limit != 0 {
		return 0, apierr.Errorf(api.ErrInvalid, "a server exports in id order, with no limit: narrow the filter instead")
	}
	events := eventParams(query)
	params := wire.ExportParams{Format: format, FilterParams: events.FilterParams, RangeParams: events.RangeParams}
	response, err := b.store.send(ctx, get(b.path+"/export"+wire.EncodeQuery(params)))
	if err != nil {
		return 0, err
	}
	defer func() { _ = response.Body.Close() }()
	count, err := strconv.ParseInt(response.Header.Get(wire.EventsHeader), 10, 64)
	if err != nil {
		return 0, b.store.garbled(err)
	}
	_, err = io.Copy(w, readerFunc(func(p []byte) (int, error) {
		n, err := response.Body.Read(p)
		if err != nil && err != io.EOF { //nolint:errorlint // a Reader returns io.EOF itself
			err = b.store.broken(ctx, err)
		}
		return n, err
	}))
	return count, err
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

package server

import (
	"cmp"
	"math"
	"net/http"
	"strconv"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/exporter"
	"github.com/daybook/daybook/internal/row"
	"github.com/daybook/daybook/internal/wire"
)

var exportTypes = map[exporter.Format]string{
	exporter.JSONLines: wire.JSONLines,
	exporter.CSV:       "text/csv",
	exporter.Parquet:   "application/vnd.apache.parquet",
}

func (s *Server) fileRoutes() {
	HandleParams(s, Route{
		Method: http.MethodPost, Path: bookPath + "/import", ID: "importFile", Summary: "Import a file, creating the book if need be",
		Description: "The body is JSON Lines, a JSON array, CSV, TSV or XES, plain or gzipped, and is read as it arrives. Sending it again adds nothing. " +
			"With Accept: application/x-ndjson, progress and rejections are reported meanwhile, so the client must read while it sends.",
		Right: api.Write, Load: Job, Body: Content{wire.Bytes: nil}, Reply: Content{wire.JSON: wire.Imported{}, wire.JSONLines: wire.ImportReport{}},
	}, s.importFile)
	files := Content{}
	for _, mediaType := range exportTypes {
		files[mediaType] = nil
	}
	HandleParams(s, Route{
		Method: http.MethodGet, Path: bookPath + "/export", ID: "exportEvents", Summary: "Export events as a file", Right: api.Read, Load: Job, Reply: files,
	}, exportEvents)
}

func exportEvents(c *Call, params *wire.ExportParams) error {
	r, err := c.Reading()
	if err != nil {
		return err
	}
	query := r.query(params.FilterParams, wire.ListParams{RangeParams: params.RangeParams})
	format, err := exporter.ParseFormat(cmp.Or(params.Format, string(exporter.JSONLines)))
	if err = cmp.Or(err, r.Err); err != nil {
		return err
	}
	c.Header().Set("Content-Disposition", `attachment; filename="`+r.Engine.Name()+"."+string(format)+`"`)
	out := c.Stream(exportTypes[format])
	if _, err = exporter.Export(c.ctx, download{out}, r.Book, format, query); err != nil && c.status != 0 && format == exporter.JSONLines {
		out.Buffer = append(out.Buffer, '\n') // the failure needs a line of its own
	}
	return err
}

// A download is an export's stream, with the number of a table's rows in a header.
type download struct{ *Stream }

func (d download) Announce(events int64) {
	d.call.Header().Set(wire.EventsHeader, strconv.FormatInt(events, 10))
}

// listedBytes bounds the rejections that an answer keeps in memory.
const listedBytes = 1 << 20

func (s *Server) importFile(c *Call, p *wire.ImportParams) error {
	options := api.ImportOptions{
		Name: p.Name, Subject: p.Subject, Type: p.Type, At: p.At, Actor: p.Actor, Key: p.Key, Omit: p.Omit, Zone: p.Zone,
		TimeFormat: p.TimeFormat, Decimal: p.Decimal, Null: p.Null, Source: p.Source, DryRun: p.DryRun, Decoders: s.Decoders,
	}
	var answer wire.Imported
	var out *Stream
	listed := 0
	reject := func(rejection api.Rejection) error {
		if listed < listedBytes {
			answer.Rejections = append(answer.Rejections, rejection)
			listed += len(rejection.File) + len(rejection.Cause) + len(rejection.Row)
		}
		return nil
	}
	if c.Accepts(wire.JSONLines) {
		if err := c.control.EnableFullDuplex(); err != nil {
			return err
		}
		c.in.duplex, out = true, c.Stream(wire.JSONLines)
		reject = func(rejection api.Rejection) error { return out.Line(wire.ImportReport{Rejection: &rejection}) }
		options.Progress = func(rows int64) {
			if err := cmp.Or(out.Line(wire.ImportReport{Rows: rows}), out.Flush()); err != nil {
				c.interrupt(err)
			}
		}
	}
	if p.Rejects {
		options.Reject = reject
	}
	var err error
	if answer.ImportSummary, err = c.runImport(options); err != nil {
		problem := wire.ProblemOf(c.explain(err))
		problem.Summary = &answer.ImportSummary
		return problem
	}
	if out != nil {
		return out.Line(wire.ImportReport{Summary: &answer.ImportSummary})
	}
	return c.JSON(answer)
}

func (c *Call) runImport(options api.ImportOptions) (api.ImportSummary, error) {
	limit := c.limits.Import
	if c.owner {
		limit = math.MaxInt64
	}
	file, err := c.Reader(limit)
	if err != nil {
		return api.ImportSummary{}, err
	}
	var stored int64
	return c.server.Store.ImportChecked(c.ctx, c.Request.PathValue("book"), file, options, func(batch *row.Batch) error {
		// The importer unpacks gzip files itself, so their size shows only here.
		if stored += int64(len(batch.Rows)); stored > limit {
			return bodyTooLarge(limit)
		}
		return c.bindActor(batch, false)
	})
}

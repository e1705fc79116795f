package importer

import (
	"context"
	"errors"
)

// A survey gathers what one row cannot decide alone.
type survey struct {
	times   timeSurvey
	records recordSurvey
	rows    int
	// decimalTold tells that --decimal was given.
	decimalTold bool
}

// runSurvey is the first pass. It refuses a file that would be misread.
func (j *job) runSurvey(ctx context.Context, in *input, size int) (err error) {
	if j.format, err = j.detect(in); err != nil {
		return err
	}
	text, err := in.text(false)
	if err != nil {
		return err
	}
	s := &survey{times: timeSurvey{orders: anyOrder, told: j.opts.TimeFormat != ""}, decimalTold: j.opts.Decimal != ""}
	s.records.expect(&j.naming)
	j.survey = s
	chunks, decode := newChunker(text, j.format.splitter(), size), j.newDecoder()
	var c chunk
	for more := true; more && (s.rows == 0 || s.times.undecided() || j.format.undecided(s)); {
		if err := ctx.Err(); err != nil {
			return err
		}
		more = chunks.next(&c)
		decode(&c)
		s.rows += len(c.spans)
		if c.err != nil {
			// The second pass reports a fault in its place, after the rows before it.
			if _, isFault := errors.AsType[*fault](c.err); !isFault || s.rows == 0 {
				return c.err
			}
			break
		}
	}
	if err := j.format.decide(j); err != nil {
		return err
	}
	j.survey = nil
	return s.times.decide(&j.clock)
}

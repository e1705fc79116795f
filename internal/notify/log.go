package notify

import (
	"context"
	"encoding/json"
	"errors"
	"math"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/query"
	"github.com/daybook/daybook/internal/row"
	"github.com/daybook/daybook/internal/snapshot"
	"github.com/daybook/daybook/internal/stages"
)

// A book's log of changes is a system book. Each atomic append to it is some
// changes and then a mark, so its last event says how far they have been recorded.
const (
	changeType  = "change"
	markType    = "mark"
	markSubject = "mark"
)

// A mark is how far the subjects' changes have been recorded.
type mark struct {
	// Spans has one element, unless changes too many for one append are being recorded.
	Spans []span `json:"spans"`
	// Next is the first instant at which time alone may change a subject.
	Next int64 `json:"next"`
}

// A span is the subjects whose ids are above those of the span before, up to Through.
type span struct {
	Through int64 `json:"through"`
	stages.Point
	// Process is the version that they were last read through.
	Process id.ID `json:"process"`
	// History is the book's. It changes when events are erased or removed.
	History uint64 `json:"history"`
}

const everyone = math.MaxInt64

// changeData is all that is kept of a change, besides its subject and time.
type changeData struct {
	Stage  string        `json:"stage"`
	Change api.Direction `json:"change"`
}

// changeOf returns nil for a mark.
func changeOf(e *api.Event) (*api.StageChange, error) {
	if e.Type != changeType {
		return nil, nil
	}
	var data changeData
	err := json.Unmarshal(e.Data, &data)
	return &api.StageChange{Subject: e.Subject, Stage: data.Stage, Change: data.Change, At: e.At}, err
}

// CountChanges counts a log's changes from a position on, leaving out its marks.
func CountChanges(ctx context.Context, log *snapshot.Snapshot, from uint64) (int64, error) {
	for first, err := range query.Since(ctx, log, min(from, log.End()), "", 0) {
		if err != nil {
			return 0, err
		}
		changes := api.Query{Where: `type == "` + changeType + `"`, List: api.List{FromID: api.Bound{ID: first.Event.ID}}}
		count, err := query.Count(ctx, log, changes, 0)
		return count.Count, err
	}
	return 0, nil
}

// A tip is the end of a log, which an append is conditional on.
type tip struct {
	end uint64
	// marks counts the events under markSubject, which a user's subject may be too.
	marks int64
	mark  mark
}

func readTip(ctx context.Context, s *snapshot.Snapshot) (t tip, err error) {
	if t.end = s.End(); t.end == 0 {
		return t, nil
	}
	marks, err := s.CountSubject([]byte(markSubject))
	if err != nil {
		return t, err
	}
	t.marks = int64(marks)
	for last, err := range query.Since(ctx, s, t.end-1, "", 0) {
		if err == nil {
			err = json.Unmarshal(last.Event.Data, &t.mark)
		}
		if err != nil {
			return t, err
		}
	}
	if len(t.mark.Spans) == 0 {
		return t, apierr.Errorf(api.ErrDamaged, "the record of stage changes does not end with a mark")
	}
	return t, nil
}

// errOvertaken says that another server has recorded first.
var errOvertaken = errors.New("the changes have been recorded by another")

// extend appends changes and their mark, if the log still ends at the tip.
func (t *tip) extend(ctx context.Context, log *engine.Book, changes []api.StageChange, to mark) error {
	var batch row.Batch
	marks := t.marks
	for _, c := range changes {
		data, err := json.Marshal(changeData{Stage: c.Stage, Change: c.Change})
		if err != nil {
			return err
		}
		batch.AddEvent(&api.Event{Subject: c.Subject, Type: changeType, At: c.At, Data: data})
		if c.Subject == markSubject {
			marks++
		}
	}
	data, err := json.Marshal(to)
	if err != nil {
		return err
	}
	batch.AddEvent(&api.Event{Subject: markSubject, Type: markType, Data: data, Expect: &marks})
	results := make([]api.Result, len(batch.Items))
	if err := log.Append(ctx, &batch, engine.Atomic, results); err != nil {
		return err
	}
	if results[len(changes)].Verdict == api.Conflict {
		return errOvertaken
	}
	if err := apierr.FirstRefusal(results); err != nil {
		return err
	}
	*t = tip{end: t.end + uint64(len(results)), marks: marks + 1, mark: to}
	return nil
}

// lastAnnounced returns the direction last recorded for each stage of a subject.
func lastAnnounced(ctx context.Context, log *snapshot.Snapshot, subject string) (map[string]api.Direction, error) {
	if n, err := log.CountSubject([]byte(subject)); n == 0 {
		return nil, err
	}
	last := map[string]api.Direction{}
	for e, err := range query.Events(ctx, log, api.Query{Subject: subject}, 0) {
		var c *api.StageChange
		if err == nil {
			c, err = changeOf(&e)
		}
		if err != nil {
			return nil, err
		}
		if c != nil {
			last[c.Stage] = c.Change
		}
	}
	return last, nil
}

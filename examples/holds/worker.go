package main

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/daybook/daybook"
)

// A hold is the data of a "held" event. Its money waits in the account holds/SUBJECT.
type hold struct {
	Account string `json:"account"`
	Asset   string `json:"asset"`
	Amount  int64  `json:"amount"`
}

// work releases holds as they expire, until ctx ends. It keeps no state, so any
// number of workers may run, and any of them may be killed.
func work(ctx context.Context, book daybook.Book, released func(subject string)) error {
	swept := false
	for update, err := range book.Watch(ctx, daybook.WatchQuery{Stages: true, Where: `stage == "expired" and change == "entered"`}) {
		switch {
		case err != nil:
		case !swept:
			// The first update says that the stream is open, so no hold can expire between it and the sweep.
			swept, err = true, sweep(ctx, book, released)
		case update.Change != nil:
			err = release(ctx, book, update.Change.Subject, released)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// sweep releases the holds that expired while no worker was running.
func sweep(ctx context.Context, book daybook.Book, released func(string)) error {
	for subject, err := range book.Subjects(ctx, daybook.SubjectQuery{Stage: "expired"}) {
		if err == nil {
			err = release(ctx, book, subject.Subject, released)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func release(ctx context.Context, book daybook.Book, subject string, released func(string)) error {
	story, err := book.Show(ctx, subject, daybook.Clocks{})
	if err != nil {
		return err
	}
	var h hold
	if err := json.Unmarshal(story.Facts, &h); err != nil {
		return fmt.Errorf("the hold %q: %w", subject, err)
	}
	results, err := book.AppendEach(ctx, daybook.Event{
		Subject: subject,
		Type:    "released",
		// The key settles a race between workers, and the condition one with a late capture.
		Key:   "release/" + subject,
		If:    `reached("expired")`,
		Moves: []daybook.Move{{From: "holds/" + subject, To: h.Account, Asset: h.Asset, Amount: h.Amount}},
	})
	if err != nil {
		return err
	}
	switch result := results[0]; result.Verdict {
	case daybook.Applied:
		released(subject)
	case daybook.Replayed, daybook.Conflict: // someone else was first
	default:
		return fmt.Errorf("the hold %q cannot be released: %s", subject, result.Detail)
	}
	return nil
}

package main

import (
	"bytes"

	"github.com/spf13/cobra"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/wire"
)

func (a *app) showCommand() *cobra.Command {
	var flags clockFlags
	cmd := &cobra.Command{
		Use:   "show BOOK SUBJECT",
		Short: "Tell one subject's story",
		Long:  "Tell what happened to a subject, which stages that reached, what it waits for and until when." + timesHelp,
		Example: `  daybook show orders ord-17
  daybook show orders ord-17 --as-of '2026-03-01 09:00'`,
		SuggestFor: []string{"explain", "history", "why"},
		RunE: func(cmd *cobra.Command, args []string) error {
			keepHeapTight()
			return a.withClocks(cmd.Context(), args[0], &flags, func(book openBook, clocks api.Clocks) error {
				story, err := book.Show(cmd.Context(), args[1], clocks)
				if err != nil {
					return err
				}
				if a.json {
					story.Subject = withLists(story.Subject)
					return a.printStory(story)
				}
				_, flagStages := stageNames(cmd.Context(), book, clocks)
				a.out.Story(story, flagStages)
				return nil
			})
		},
	}
	flags.add(cmd)
	return cmd
}

// printStory writes one line of JSON a step at a time, since a timeline can be long.
func (a *app) printStory(story api.Story) error {
	steps := story.Timeline
	story.Timeline = []api.Step{}
	whole, err := wire.AppendJSON(nil, &story)
	if err != nil {
		return err
	}
	// Only next follows the timeline, and any quotes in its texts are escaped.
	const opening = `"timeline":[`
	split := bytes.LastIndex(whole, []byte(opening)) + len(opening)
	_, err = a.out.Raw().Write(whole[:split])
	var text []byte
	for i := 0; i < len(steps) && err == nil; i++ {
		if text = text[:0]; i > 0 {
			text = append(text, ',')
		}
		if text, err = wire.AppendStep(text, &steps[i]); err == nil {
			_, err = a.out.Raw().Write(text)
		}
	}
	if err == nil {
		_, err = a.out.Raw().Write(append(whole[split:], '\n'))
	}
	return err
}

package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/render"
)

func holdsOtherThanRejects(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return !errors.Is(err, os.ErrNotExist)
	}
	defer func() { _ = file.Close() }()
	const opening = `{"file":`
	start, err := bufio.NewReader(file).Peek(len(opening))
	if len(start) == 0 {
		return !errors.Is(err, io.EOF)
	}
	return string(start) != opening
}

// startRejects sends rejected rows to their file. finish takes the import's error, and adds its own.
func (j *importJob) startRejects(inputs []string) (finish func(error) error, err error) {
	file, err := j.createOutput("--rejects", j.rejectsPath, inputs)
	if err != nil {
		return nil, err
	}
	// In --rejects *.csv, the first of the files would be lost.
	if file.target != "" && holdsOtherThanRejects(file.target) {
		file.discard()
		return nil, usagef("--rejects %s would overwrite a file that does not hold rejected rows: give it another name", j.rejectsPath)
	}
	buffer := bufio.NewWriter(file)
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	var count int64
	var first api.Rejection
	j.options.Reject = func(rejection api.Rejection) error {
		if count++; count == 1 {
			first = rejection
		}
		return encoder.Encode(rejection)
	}
	return func(importErr error) error {
		defer file.discard()
		if importErr != nil && count == 0 {
			return importErr
		}
		err := buffer.Flush()
		if err == nil {
			err = file.commit()
		}
		if err != nil {
			return errors.Join(importErr, fmt.Errorf("the rejected rows could not be written to %s: %w", j.rejectsPath, err))
		}
		if count > 0 {
			j.warn("set aside %s in %s; the first is line %d: %s", render.Plural(count, "row"), j.rejectsPath, first.Line, first.Cause)
		}
		if importErr != nil {
			j.warn("%s covers only the rows read before the import stopped", j.rejectsPath)
		}
		return importErr
	}, nil
}

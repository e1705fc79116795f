package replica

import (
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/carrier"
	"github.com/daybook/daybook/internal/digest"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/local"
)

// far is a store behind a server.
type far struct{ send carrier.Send }

// A step is a method of Peer as it travels.
type step[In, Out any] struct {
	name   string
	method func(Peer, context.Context, In) (Out, error)
}

var (
	surveyStep   = step[struct{}, Survey]{"survey", Peer.Survey}
	digestStep   = step[Request[engine.Common], map[int]digest.Sum]{"digest", Peer.Digest}
	decreesStep  = step[Request[engine.Holding], engine.Parcel]{"decrees", Peer.Decrees}
	parcelStep   = step[Request[engine.Holding], engine.Parcel]{"parcel", Peer.Parcel}
	receiveStep  = step[Request[engine.Parcel], engine.Receipt]{"receive", Peer.Receive}
	breachesStep = step[Request[[]string], []api.Breach]{"breaches", Peer.Breaches}
	createStep   = step[Request[engine.Origin], struct{}]{"create", Peer.Create}
	enlistStep   = step[struct{}, int]{"enlist", Peer.Enlist}
)

const imageStep = "image"

func (f far) Survey(ctx context.Context, none struct{}) (Survey, error) {
	return surveyStep.ask(ctx, f, none)
}

func (f far) Digest(ctx context.Context, r Request[engine.Common]) (map[int]digest.Sum, error) {
	return digestStep.ask(ctx, f, r)
}

func (f far) Decrees(ctx context.Context, r Request[engine.Holding]) (engine.Parcel, error) {
	return decreesStep.ask(ctx, f, r)
}

func (f far) Parcel(ctx context.Context, r Request[engine.Holding]) (engine.Parcel, error) {
	return parcelStep.ask(ctx, f, r)
}

func (f far) Receive(ctx context.Context, r Request[engine.Parcel]) (engine.Receipt, error) {
	return receiveStep.ask(ctx, f, r)
}

func (f far) Breaches(ctx context.Context, r Request[[]string]) ([]api.Breach, error) {
	return breachesStep.ask(ctx, f, r)
}

func (f far) Create(ctx context.Context, r Request[engine.Origin]) (struct{}, error) {
	return createStep.ask(ctx, f, r)
}

func (f far) Enlist(ctx context.Context, none struct{}) (int, error) {
	return enlistStep.ask(ctx, f, none)
}

// exchange sends a message, and reads the JSON that starts the answer. It returns the rest.
func exchange[In, Out any](ctx context.Context, f far, name string, in In, out *Out) (rest io.Reader, end io.Closer, err error) {
	message, err := json.Marshal(in)
	if err != nil {
		return nil, nil, err
	}
	answer, err := f.send(ctx, name, message)
	if err != nil {
		return nil, nil, err
	}
	decoder := json.NewDecoder(answer)
	if err := decoder.Decode(out); err != nil {
		_ = answer.Close() // it was only read
		return nil, nil, fmt.Errorf("the server's answer cannot be read: %w", err)
	}
	return io.MultiReader(decoder.Buffered(), answer), answer, nil
}

func (s step[In, Out]) ask(ctx context.Context, f far, in In) (out Out, err error) {
	rest, end, err := exchange(ctx, f, s.name, in, &out)
	if err != nil {
		return out, err
	}
	_, _ = rest.Read(make([]byte, 1)) // meeting the end lets the connection be used again
	return out, end.Close()
}

func (s step[In, Out]) answer(ctx context.Context, p Peer, message []byte, w io.Writer) error {
	in, err := decode[In](message)
	if err != nil {
		return err
	}
	out, err := s.method(p, ctx, in)
	if err != nil {
		return err
	}
	return encode(w, out)
}

func decode[T any](message []byte) (in T, err error) {
	if err := json.Unmarshal(message, &in); err != nil {
		return in, apierr.Errorf(api.ErrInvalid, "the message is malformed: %.200s", err.Error())
	}
	return in, nil
}

func encode[T any](w io.Writer, out T) error {
	text, err := json.Marshal(out)
	if err == nil {
		_, err = w.Write(text)
	}
	return err
}

// Answer is a server's side of one step. Only an image's answer can fail after it has begun.
func Answer(ctx context.Context, store *local.Store, name string, message []byte, w io.Writer) error {
	answer := map[string]func(context.Context, Peer, []byte, io.Writer) error{
		surveyStep.name: surveyStep.answer, digestStep.name: digestStep.answer, decreesStep.name: decreesStep.answer,
		parcelStep.name: parcelStep.answer, receiveStep.name: receiveStep.answer, breachesStep.name: breachesStep.answer,
		createStep.name: createStep.answer, enlistStep.name: enlistStep.answer, imageStep: answerImage,
	}[name]
	if answer == nil {
		return apierr.Errorf(api.ErrNotFound, "this server has no step %.40q: run the same version of Daybook on both sides", name)
	}
	return answer(ctx, near{store}, message, w)
}

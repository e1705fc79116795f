package wire

import "github.com/daybook/daybook/api"

// WatchParams choose a stream.
type WatchParams struct {
	Stages bool   `query:"stages" doc:"Stream stage changes rather than events"`
	Where  string `query:"where" doc:"A filter. A stage change has subject, stage, change and at"`
	After  string `query:"after" doc:"A cursor, or start. Without one the stream begins now"`
	Once   bool   `query:"once" doc:"End the stream when it has caught up"`
}

// Hooks is the list of hooks.
type Hooks struct {
	Hooks []api.Hook `json:"hooks"`
}

package web

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/server"
	"github.com/daybook/daybook/internal/server/servertest"
	"github.com/daybook/daybook/internal/storetest"
)

func TestNeitherAStuckPartNorAFaultyOneHoldsUpThePage(t *testing.T) {
	release := make(chan struct{})
	defer close(release)
	running := servertest.Start(t, storetest.Open(t, t.TempDir(), engine.Options{}), server.Options{}, func(s *server.Server) {
		(&site{server: s}).page(http.MethodGet, "/{part}", api.Read, func(p *page) error {
			result := load(p, func(context.Context) (int, error) {
				if p.path == "/faulty" {
					panic("a fault")
				}
				<-release
				return 0, nil
			})
			p.Title = fmt.Sprint("pending ", result.Pending, ", failed ", result.Problem != nil)
			return p.render("books", struct {
				*page
				Books []bookCard
			}{page: p})
		})
	})
	for path, want := range map[string]string{"/stuck": "pending true, failed false", "/faulty?wait=1": "pending false, failed true"} {
		transport := &http.Transport{DisableKeepAlives: true}
		response, err := (&http.Client{Transport: transport, Timeout: 20 * time.Second}).Get(running.URL + path)
		if err != nil {
			t.Fatal(err)
		}
		body, err := io.ReadAll(response.Body)
		if _ = response.Body.Close(); err != nil || !strings.Contains(string(body), want) {
			t.Errorf("%s: %v, and no %q in %.300s", path, err, want, body)
		}
	}
}

package server

import (
	"net/http"

	"github.com/VictoriaMetrics/metrics"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/wire"
)

// bookPath starts the path of every route on one book.
const bookPath = "/v1/books/{book}"

// routes adds every feature's routes.
func (s *Server) routes() {
	s.mux.Handle("/", &route{
		Route: Route{Right: api.Read, Load: Quick}, server: s, handler: s.unrouted,
		duration: metrics.NewSet().NewPrometheusHistogram("unrouted"),
	})
	s.serviceRoutes()
	s.documentRoutes()
	s.bookRoutes()
	s.eventRoutes()
	s.stageRoutes()
	s.accountRoutes()
	s.fileRoutes()
	s.tokenRoutes()
	s.liveRoutes()
	s.keepingRoutes()
	s.producerRoutes()
}

func (s *Server) serviceRoutes() {
	s.Handle(Route{
		Method: http.MethodGet, Path: "/healthz", ID: "health", Summary: "Tell that the server is up",
		Right: Public, Load: Quick, Reply: Content{wire.JSON: wire.Health{}},
	}, func(c *Call) error { return c.JSON(wire.Health{Status: "ok"}) })
	s.Handle(Route{
		Method: http.MethodGet, Path: "/metrics", ID: "metrics", Summary: "Get metrics for Prometheus",
		Right: api.Read, Load: Quick, Reply: Content{"text/plain": ""},
	}, s.serveMetrics)
}

package admin

import (
	"log/slog"
	"net/http"

	"leveret.example/leveret/internal/catalog"
)

// Broker is what the server reports on and acts on. The node fills it in.
type Broker struct {
	Catalog *catalog.Catalog
	Logger  *slog.Logger
	// Console, if set, serves every path outside /api, /metrics and /debug, without a login.
	Console http.Handler
}

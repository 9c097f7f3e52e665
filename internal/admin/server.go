// Package admin is the broker's HTTP side.
package admin

import (
	"log/slog"
	"net/http"
	"net/netip"
	"time"

	"leveret.example/leveret/internal/catalog"
)

const (
	headerTimeout = 10 * time.Second
	idleTimeout   = 2 * time.Minute
	maxHeaderSize = 64 << 10
)

// NewServer returns a server whose every route needs a broker user's login.
func NewServer(definitions *catalog.Catalog, logger *slog.Logger) *http.Server {
	routes := http.NewServeMux()
	addProfileRoutes(routes)
	return &http.Server{
		Handler:           requireLogin(definitions, routes),
		ReadHeaderTimeout: headerTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderSize,
		ErrorLog:          slog.NewLogLogger(logger.Handler(), slog.LevelWarn),
	}
}

func requireLogin(definitions *catalog.Catalog, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name, password, _ := r.BasicAuth()
		peer, _ := netip.ParseAddrPort(r.RemoteAddr) // an invalid address is not loopback
		if _, err := definitions.Authenticate(name, password, peer.Addr()); err != nil {
			w.Header().Set("WWW-Authenticate", `Basic realm="Leveret"`)
			http.Error(w, "Login failed", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

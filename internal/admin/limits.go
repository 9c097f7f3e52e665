package admin

import (
	"cmp"
	"net/http"

	"leveret.example/leveret/internal/catalog"
)

func init() {
	register("GET /api/vhost-limits", management, (*server).listVHostLimits)
	register("GET /api/vhost-limits/{vhost}", observer, (*server).listVHostLimits)
	register("GET /api/user-limits", management, (*server).listUserLimits)
	register("GET /api/user-limits/{user}", management, (*server).listUserLimits)
	for _, method := range []string{http.MethodPut, http.MethodDelete} {
		register(method+" /api/vhost-limits/{vhost}/{name}", administrator, (*server).editLimit)
		register(method+" /api/user-limits/{user}/{name}", administrator, (*server).editLimit)
	}
}

type limitsRow struct {
	VHost string         `json:"vhost,omitempty"`
	User  string         `json:"user,omitempty"`
	Value catalog.Limits `json:"value"`
}

func (s *server) listVHostLimits(r *request) (any, error) {
	var rows []limitsRow
	for v := range s.visibleVHosts(r) {
		if limits := v.Spec().Limits; len(limits) > 0 {
			rows = append(rows, limitsRow{VHost: v.Name, Value: limits})
		}
	}
	return listOf(rows), nil
}

// listUserLimits does not tell a user without the monitoring tag who else exists.
func (s *server) listUserLimits(r *request) (any, error) {
	if !r.monitors() && !r.covers("user", r.user.Name) {
		return nil, errNotYours
	}
	var rows []limitsRow
	for _, u := range s.userRows() {
		if len(u.Limits) > 0 && r.covers("user", u.Name) && (r.monitors() || u.Name == r.user.Name) {
			rows = append(rows, limitsRow{User: u.Name, Value: u.Limits})
		}
	}
	return listOf(rows), s.checkNamedUser(r)
}

func (s *server) editLimit(r *request) (any, error) {
	name := r.PathValue("name")
	edit := catalog.LimitsEdit{Clear: []string{name}}
	if r.Method == http.MethodPut {
		var body struct {
			Value *int64 `json:"value"`
		}
		err := r.decode(&body)
		if err = cmp.Or(err, required("value", body.Value)); err != nil {
			return nil, err
		}
		edit = catalog.LimitsEdit{Set: catalog.Limits{name: *body.Value}}
	}
	if r.vhost != nil {
		return nil, s.do(r, &catalog.SetVHostLimits{VHost: r.vhost.Name, LimitsEdit: edit})
	}
	return nil, s.do(r, &catalog.SetUserLimits{User: r.PathValue("user"), LimitsEdit: edit})
}

package admin

import (
	"cmp"

	"leveret.example/leveret/internal/catalog"
)

func init() {
	for _, scope := range []string{"/api", "/api/vhosts/{vhost}", "/api/users/{user}"} {
		register("GET "+scope+"/permissions", administrator, (*server).listPermissions)
		register("GET "+scope+"/topic-permissions", administrator, (*server).listTopicPermissions)
	}
	register("GET /api/permissions/{vhost}/{user}", administrator, func(_ *server, r *request) (any, error) {
		return show(r.vhost.Grant(r.PathValue("user")), permissionRowOf)
	})
	register("PUT /api/permissions/{name}/{user}", administrator, (*server).putPermission)
	register("DELETE /api/permissions/{vhost}/{user}", administrator, (*server).deletePermission)
	register("PUT /api/topic-permissions/{name}/{user}", administrator, (*server).putTopicPermission)
	for _, path := range []string{"/api/topic-permissions/{vhost}/{user}", "/api/topic-permissions/{vhost}/{user}/{exchange}"} {
		register("GET "+path, administrator, (*server).getTopicPermissions)
		register("DELETE "+path, administrator, (*server).deleteTopicPermissions)
	}
}

type permissionRow struct {
	User      string `json:"user"`
	VHost     string `json:"vhost"`
	Configure string `json:"configure"`
	Write     string `json:"write"`
	Read      string `json:"read"`
}

func permissionRowOf(g *catalog.Grant) permissionRow {
	return permissionRow{g.User, g.VHost, g.Configure, g.Write, g.Read}
}

// topicPermissionRow has the fields of catalog.TopicGrantSpec.
type topicPermissionRow struct {
	VHost    string `json:"vhost"`
	User     string `json:"user"`
	Exchange string `json:"exchange"`
	Write    string `json:"write"`
	Read     string `json:"read"`
}

// covers reports whether the path names this value for a part, or has no such part.
func (r *request) covers(part, value string) bool { return cmp.Or(r.PathValue(part), value) == value }

func (s *server) checkNamedUser(r *request) error {
	if r.PathValue("user") != "" && s.namedUser(r) == nil {
		return errNotFound
	}
	return nil
}

func (s *server) listPermissions(r *request) (any, error) {
	var rows []permissionRow
	for v := range s.visibleVHosts(r) {
		for _, g := range sortedBy(v.Grants(), func(g *catalog.Grant) string { return g.User }) {
			if r.covers("user", g.User) {
				rows = append(rows, permissionRowOf(g))
			}
		}
	}
	return listOf(rows), s.checkNamedUser(r)
}

func (s *server) topicPermissionRows(r *request) (rows []topicPermissionRow) {
	for v := range s.visibleVHosts(r) {
		for _, g := range sortedBy(v.TopicGrants(), func(g *catalog.TopicGrant) string { return g.User + "\x00" + g.Exchange }) {
			if r.covers("user", g.User) && r.covers("exchange", g.Exchange) {
				rows = append(rows, topicPermissionRow(g.TopicGrantSpec))
			}
		}
	}
	return rows
}

func (s *server) listTopicPermissions(r *request) (any, error) {
	return listOf(s.topicPermissionRows(r)), s.checkNamedUser(r)
}

func (s *server) getTopicPermissions(r *request) (any, error) {
	if rows := s.topicPermissionRows(r); len(rows) > 0 {
		return listOf(rows), nil
	}
	return nil, errNotFound
}

// grantBody is what either kind of permission is set with.
type grantBody struct {
	Exchange  *string `json:"exchange"`
	Configure *string `json:"configure"`
	Write     *string `json:"write"`
	Read      *string `json:"read"`
}

// readGrant finds the vhost itself, since RabbitMQ answers 400 here for one that does not exist.
func (s *server) readGrant(r *request) (v *catalog.VHost, body grantBody, err error) {
	if v = s.Catalog.VHost(r.PathValue("name")); v == nil || s.namedUser(r) == nil {
		return nil, body, badRequest("vhost_or_user_not_found")
	}
	err = r.decode(&body)
	return v, body, cmp.Or(err, required("write", body.Write), required("read", body.Read))
}

func (s *server) putPermission(r *request) (any, error) {
	v, body, err := s.readGrant(r)
	if err = cmp.Or(err, required("configure", body.Configure)); err != nil {
		return nil, err
	}
	spec := catalog.GrantSpec{VHost: v.Name, User: r.PathValue("user"), Configure: *body.Configure, Write: *body.Write, Read: *body.Read}
	return s.put(r, v.Grant(spec.User) != nil, &catalog.SetGrant{GrantSpec: spec})
}

func (s *server) putTopicPermission(r *request) (any, error) {
	v, body, err := s.readGrant(r)
	if err = cmp.Or(err, required("exchange", body.Exchange)); err != nil {
		return nil, err
	}
	spec := catalog.TopicGrantSpec{VHost: v.Name, User: r.PathValue("user"), Exchange: *body.Exchange, Write: *body.Write, Read: *body.Read}
	return s.put(r, v.TopicGrant(spec.User, spec.Exchange) != nil, &catalog.SetTopicGrant{TopicGrantSpec: spec})
}

func (s *server) deletePermission(r *request) (any, error) {
	spec := catalog.GrantSpec{VHost: r.vhost.Name, User: r.PathValue("user")}
	return s.remove(r, r.vhost.Grant(spec.User) != nil, &catalog.SetGrant{GrantSpec: spec, Remove: true})
}

func (s *server) deleteTopicPermissions(r *request) (any, error) {
	rows := s.topicPermissionRows(r)
	if len(rows) == 0 {
		return nil, errNotFound
	}
	for _, row := range rows {
		if err := s.do(r, &catalog.SetTopicGrant{TopicGrantSpec: catalog.TopicGrantSpec(row), Remove: true}); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

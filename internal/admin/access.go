package admin

import (
	"iter"
	"net/netip"
	"slices"
	"strings"

	"leveret.example/leveret/internal/catalog"
)

// level is who may use a route. Where it speaks of the vhost, it means the path's, if it has one.
type level uint8

const (
	anyone        level = iota // without a login
	management                 // any of the four tags
	member                     // and permissions in the vhost
	observer                   // a member, or a monitoring user
	policymaker                // that tag, and permissions in the vhost
	monitoring                 // that tag
	administrator              // that tag, which also passes every other level
)

func (s *server) logIn(r *request) error {
	name, password, given := r.BasicAuth()
	peer, _ := netip.ParseAddrPort(r.RemoteAddr) // an invalid address is not loopback
	user, err := s.Catalog.Authenticate(name, password, peer.Addr())
	if err != nil {
		if given {
			s.Logger.Warn("HTTP login refused", "peer", peer, "user", name, "reason", err)
		}
		return errLogin
	}
	r.user = user
	if !r.monitors() && !user.HasTag(catalog.TagPolicymaker) && !user.HasTag(catalog.TagManagement) {
		return notAuthorised("Not management user")
	}
	return nil
}

func (r *request) administers() bool { return r.user.HasTag(catalog.TagAdministrator) }

func (r *request) monitors() bool { return r.administers() || r.user.HasTag(catalog.TagMonitoring) }

func (r *request) isMember(v *catalog.VHost) bool { return v.Grant(r.user.Name) != nil }

// authorize lets a vhost that does not exist pass, to be reported as missing, as RabbitMQ does.
func (r *request) authorize(need level) error {
	inVHost := r.vhost == nil || r.isMember(r.vhost)
	switch {
	case r.administers():
	case need == administrator:
		return notAuthorised("Not administrator user")
	case need == monitoring && !r.monitors():
		return notAuthorised("Not monitor user")
	case need == policymaker && (!inVHost || !r.user.HasTag(catalog.TagPolicymaker)):
		return errNotYours
	case need == member && !inVHost, need == observer && !inVHost && !r.monitors():
		return notAuthorised("User not authorised to access virtual host")
	}
	return nil
}

// visibleVHosts yields the path's vhost, or without one, all that the user may observe, by name.
func (s *server) visibleVHosts(r *request) iter.Seq[*catalog.VHost] { return s.vhosts(r, r.monitors()) }

// ownVHosts is visibleVHosts for what the monitoring tag gives no sight of, such as parameters.
func (s *server) ownVHosts(r *request) iter.Seq[*catalog.VHost] { return s.vhosts(r, r.administers()) }

func (s *server) vhosts(r *request, all bool) iter.Seq[*catalog.VHost] {
	if r.vhost != nil {
		return slices.Values([]*catalog.VHost{r.vhost})
	}
	sorted := slices.SortedFunc(s.Catalog.VHosts(), func(a, b *catalog.VHost) int { return strings.Compare(a.Name, b.Name) })
	return slices.Values(slices.DeleteFunc(sorted, func(v *catalog.VHost) bool { return !all && !r.isMember(v) }))
}

func namesOf(vhosts iter.Seq[*catalog.VHost]) (names []string) {
	for v := range vhosts {
		names = append(names, v.Name)
	}
	return names
}

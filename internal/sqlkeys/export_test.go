package sqlkeys

import (
	"database/sql"
	"time"

	"github.com/bloomgate/bloomgate"
)

// SourceWithin is Source with other limits on its wait.
func SourceWithin(toWrite, toEnd time.Duration, query string, shards ...*sql.DB) bloomgate.Source {
	return source(waitLimits{toWrite, toEnd}, query, shards)
}

package image

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"
)

// maxRefusal is how long a registry may go on answering 429 and still be waited for.
const maxRefusal = 5 * time.Minute

// refusedSince has, for each [limit], when its run of 429s began. With one bound for all
// requests, the images of a large suite do not each wait out a limit that lasts for hours.
var refusedSince sync.Map

// limit is what a registry counts apart.
type limit struct {
	host             string
	manifests, blobs bool
}

// limited waits as long as a 429's Retry-After asks, within [maxRefusal]. A 429 with none is final: Docker Hub's lasts for hours.
type limited struct {
	http.RoundTripper
	say func(string)
}

func (l limited) RoundTrip(r *http.Request) (*http.Response, error) {
	key := limit{r.URL.Host, strings.Contains(r.URL.Path, "/manifests/"), strings.Contains(r.URL.Path, "/blobs/")}
	for {
		answer, err := l.RoundTripper.RoundTrip(r)
		if err != nil || answer.StatusCode != http.StatusTooManyRequests {
			if err == nil && answer.StatusCode < http.StatusBadRequest {
				refusedSince.Delete(key)
			}
			return answer, err
		}
		since, _ := refusedSince.LoadOrStore(key, time.Now())
		wait, told := retryAfter(answer.Header.Get("Retry-After"), time.Now())
		if !told || wait > maxRefusal-time.Since(since.(time.Time)) || r.Body != nil {
			return answer, nil
		}
		_ = answer.Body.Close()
		l.say(fmt.Sprintf("waiting %s, as %s limits requests", wait.Round(time.Second), r.URL.Host))
		select {
		case <-time.After(wait):
		case <-r.Context().Done():
			return nil, r.Context().Err()
		}
	}
}

// retryAfter reads a number of seconds or a date, and gives at least a second.
func retryAfter(header string, now time.Time) (time.Duration, bool) {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return max(time.Second, time.Duration(seconds)*time.Second), true
	}
	at, err := http.ParseTime(header)
	return max(time.Second, at.Sub(now)), err == nil
}

// As main.cpp, with Go's own text/template and Sprig. With an argument, it lists Sprig's functions.
package main

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"text/template"
	"time"

	"github.com/Masterminds/sprig"
)

type fields struct {
	Kind, NodeName, Region, Description string
	IsManaged                           bool
	Pods                                []string
	NodeLabels                          map[string]string
	StartTime, EndTime                  time.Time
}

func main() {
	functions := sprig.TxtFuncMap()
	if len(os.Args) > 1 {
		for name := range functions {
			fmt.Println(name)
		}
		return
	}
	data := fields{
		Kind:        "SPOT_ITN",
		NodeName:    "ip-10-0-1-23.eu-west-1.compute.internal",
		Description: "It is \"going\" <soon>, at 10:17.\n",
		IsManaged:   true,
		Pods:        []string{"web-7d4b9-x2x", "db-0", "web-7d4b9-abc"},
		NodeLabels:  map[string]string{"pool": "spot", "topology.kubernetes.io/zone": "eu-west-1a", "n": "12"},
		StartTime:   time.Date(2026, 3, 4, 10, 17, 5, 250e6, time.UTC),
	}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var text string
		if err := json.Unmarshal(lines.Bytes(), &text); err != nil {
			panic(err)
		}
		// sortAlpha sorts a list of strings in place.
		own := data
		own.Pods = append(make([]string, 0, len(data.Pods)), data.Pods...)
		var body bytes.Buffer
		parsed, err := template.New("body").Funcs(functions).Parse(text)
		if err == nil {
			err = parsed.Execute(&body, own)
		}
		if err != nil {
			fmt.Println("error: " + strconv.Quote(err.Error()))
		} else {
			fmt.Println(base64.StdEncoding.EncodeToString(body.Bytes()))
		}
	}
}

SELECT onesource_other.onesource_key FROM {{.Mirror}} onesource_other
    WHERE {{.Match}} AND onesource_other.onesource_key {{.Operator}} {{.Alias}}.onesource_key

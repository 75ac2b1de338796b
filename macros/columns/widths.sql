{# Which types hold all the values of which. #}

{# (family, size, places). Types of one family differ only in how much they hold. #}
{% macro width_of(type) %}
  {% set re, name = modules.re, type | lower %}
  {% set whole = re.fullmatch('(u?)(tiny|small|medium|big|huge)?int(?:eger)?(?:[(]\\d+[)])?( unsigned)?', name) %}
  {% set text = re.fullmatch('(?:varchar|character varying|string|(tiny|medium|long)?text)'
                             ~ '(?:[(](\\d+)[)])?( collate .*)?', name) %}
  {% set exact = re.fullmatch('(?:decimal|numeric)(?:[(](\\d+)(?:, ?(\\d+))?[)])?', name) %}
  {% if whole %}
    {% set digits = {'tiny': 3, 'small': 5, 'medium': 8, 'big': 20 if whole[1] or whole[3] else 19, 'huge': 39} %}
    {{ return(('unsigned' if whole[1] or whole[3] else 'integer', digits.get(whole[2], 10), 0)) }}
  {% elif text %}
    {% set length = text[2] or {'tiny': 255, 'medium': 2 ** 24, 'long': 2 ** 32}.get(text[1], 2 ** 23) %}
    {{ return(('text' ~ (text[3] or ''), length | int, 0)) }}
  {% elif exact %}
    {{ return(('decimal', exact[1] | int - exact[2] | int, exact[2] | int) if exact[1] else ('decimal', 1000, 1000)) }}
  {% endif %}
  {{ return((type, 0, 0)) }}
{% endmacro %}


{# Whether every value of one type reads the same in the other. #}
{% macro fits(type, other) %}
  {% if type == other %}{{ return(true) }}{% endif %}
  {% set a, b = dqc.width_of(type), dqc.width_of(other) %}
  {{ return(a[0] == b[0] and a[1] <= b[1] and a[2] <= b[2]) }}
{% endmacro %}


{# Whether the other type loses no value, though it may be of another family. #}
{% macro widens(type, other) %}
  {% set a, b = dqc.width_of(type), dqc.width_of(other) %}
  {% set is_double = other.startswith('double') %}
  {% if a[0] in ('integer', 'unsigned') and a[0] != b[0] %}
    {{ return((b[0] == 'decimal' and a[1] <= b[1]) or (b[0] == 'integer' and a[1] < b[1])
        or (is_double and a[1] <= 10)) }}
  {% endif %}
  {{ return(dqc.fits(type, other) or (type in ('float', 'real') and is_double)
            or (type == 'date' and dqc.reading_of(other).kind == 'timestamp')) }}
{% endmacro %}

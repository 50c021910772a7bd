version: v2
lint:
  use:
    - STANDARD
# game.proto is public, and is held to the FILE rules. The other files are internal, and are held to the WIRE rules:
# they skip the FILE rules that protect generated code. Those rules are listed one by one because ignoring the whole
# FILE category would also ignore the rules that it shares with WIRE.
#
# buf matches messages by name, even under WIRE. To rename an internal message, rename it in the baseline image too.
breaking:
  use:
    - FILE
    - WIRE
  ignore_only:
    ENUM_NO_DELETE: &internal
      - throng/bus
      - throng/coordinator
      - throng/region
    ENUM_VALUE_NO_DELETE: *internal
    ENUM_VALUE_SAME_NAME: *internal
    FIELD_NO_DELETE: *internal
    FIELD_SAME_CARDINALITY: *internal
    FIELD_SAME_JSON_NAME: *internal
    FIELD_SAME_NAME: *internal
    FIELD_SAME_TYPE: *internal
    MESSAGE_NO_DELETE: *internal
    ONEOF_NO_DELETE: *internal

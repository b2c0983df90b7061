AllCops:
  TargetRubyVersion: 2.7
  NewCops: disable
  SuggestExtensions: false
Metrics:
  Enabled: false
# The names of the English module need a library, and the helpers load none.
Style/SpecialGlobalVars:
  Enabled: false

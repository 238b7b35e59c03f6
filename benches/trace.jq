# The fields that the hook reads from a transcript, pulled in one pass with nothing kept.
.message as $message
| if .type == "assistant" then
    $message.usage.cache_read_input_tokens,
    ($message.content[] | .text // (.input | .command // .todos // .file_path))
  elif ($message.content | type) == "string" then
    $message.content
  else
    $message.content[] | select(.is_error).content
  end

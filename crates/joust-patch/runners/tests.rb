# frozen_string_literal: true

# Runs rspec or minitest, and records each result as a line of JSON.
# Arguments: the runner, then the runner's own.

require "json"

module Joust
  MESSAGE_LENGTH = 1500
  RUNNER = ARGV.shift
  REPORT = File.open(File.join(ENV.fetch("JOUST_REPORTS"), "results"), "a").tap { |file| file.sync = true }

  def self.event(kind, id, message, outcome = nil)
    id, message = [id, message].map { |text| text.to_s.dup.force_encoding("UTF-8").scrub.gsub(Dir.pwd, ".") }
    fields = { event: kind, id: id, message: message[0, MESSAGE_LENGTH], outcome: outcome }
    REPORT.write(JSON.generate(fields) + "\n")
  end

  module Listener
    class << self
      %w[passed failed pending].each do |status|
        define_method("example_#{status}") do |notification|
          example = notification.example
          message = example.exception && "#{example.full_description}\n#{example.exception.message}"
          # An example's description can come from its matcher, and so vary with its result.
          Joust.event("test", example.id, message, status == "pending" ? "skipped" : status)
        end
      end
    end
  end

  module Specs
    def load_spec_files
      reporter.register_listener(Listener, :example_passed, :example_failed, :example_pending)
      super
    end
  end

  module Results
    def record(result)
      outcome = result.skipped? ? "skipped" : result.passed? ? "passed" : "failed"
      Joust.event("test", "#{result.klass}##{result.name}", result.failures.map(&:message).join("\n"), outcome)
      super
    end
  end
end

# Each runner is loaded before the repository's folders are on the path.
if Joust::RUNNER == "rspec"
  require "rspec/core"
  RSpec::Core::Configuration.prepend(Joust::Specs)
  RSpec::Core::Runner.run(ARGV + %w[--no-fail-fast --order defined])
else
  require "minitest"
  Minitest::CompositeReporter.prepend(Joust::Results)
  $LOAD_PATH.unshift(File.expand_path("lib"), File.expand_path("test"))
  ARGV.slice!(0..).each do |file|
    require File.expand_path(file)
  rescue ScriptError, StandardError => error
    Joust.event("load_error", file, "#{error.class}: #{error.message.lines.first}")
  end
  ARGV.push("--seed", "1")
  Minitest.autorun
end

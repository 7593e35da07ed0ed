<?xml version="1.0" encoding="UTF-8"?>
<component type="desktop-application">
  <id>org.noisefloor.Noisefloor</id>
  <name>Noisefloor</name>
  <summary>Train models with differential privacy</summary>
  <metadata_license>MIT</metadata_license>
  <project_license>MIT AND GPL-3.0-only</project_license>
  <description>
    <p>
      Pick data, a model and a privacy budget, and turn the noise and the clipping by hand while loss,
      accuracy and ε are plotted live. Map what privacy costs, release a model with a report of its
      guarantee, or teach it with the built-in lessons.
    </p>
  </description>
  <launchable type="desktop-id">noisefloor.desktop</launchable>
  <provides>
    <binary>noisefloor</binary>
    <binary>noisefloor-cli</binary>
    <mediatype>application/x-noisefloor-experiment+json</mediatype>
  </provides>
  <content_rating type="oars-1.1"/>
</component>

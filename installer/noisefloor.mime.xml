<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-noisefloor-experiment+json">
    <comment>Noisefloor experiment</comment>
    <sub-class-of type="application/json"/>
    <icon name="noisefloor"/>
    <glob pattern="*.noisefloor.json" weight="60"/>
  </mime-type>
</mime-info>

"""One reader per published layout."""

from geodit.datasets.layouts.coco import COCO_CAPTIONS, COCO_INSTANCES
from geodit.datasets.layouts.karpathy import KARPATHY
from geodit.datasets.layouts.label_table import LABEL_TABLE
from geodit.datasets.layouts.nwpu_captions import NWPU_CAPTIONS
from geodit.datasets.layouts.refgeo import REFGEO
from geodit.datasets.layouts.rsivqa import RSIVQA
from geodit.datasets.layouts.rsvqa import RSVQA

LAYOUTS = (KARPATHY, NWPU_CAPTIONS, COCO_CAPTIONS, COCO_INSTANCES, LABEL_TABLE, RSIVQA, RSVQA, REFGEO)
